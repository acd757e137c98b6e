#include "base/environment.hpp"
#include "tests/support/sandbox.hpp"

TEST_CASE("every command's help has an example of it") {
  Sandbox box;
  std::istringstream commands(box.ok({"--complete", ""}).out());
  int count = 0;
  for (std::string command; commands >> command; ++count) {
    const std::string help = box.ok({command, "--help"}).out();
    CHECK_THAT(help.substr(help.find("Example:")), Says("raylite " + command));
  }
  CHECK(count > 10);
}

TEST_CASE("bash completes commands, options, jobs and their ids") {
  Sandbox box;
  box.start_head();
  box.ok({"run", "--", "true"});
  box.write("mine.toml", "");
  const auto completions = [&](const Words& words) {
    Run bash =
        box.launch_program(Words{"bash", "-c", R"(source <("$0" completion bash); COMP_WORDS=("$0" "$@") COMP_CWORD=$#
_raylite "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}")",
                                 installed_file("raylite")} +
                           words);
    bash.status();
    return bash.out();
  };
  CHECK(completions({"st"}) == "start stop status");
  CHECK(completions({"submit", "mnist", "--tr"}) == "--trace");
  CHECK(completions({"submit", "--trace", "--workers", "2", "m"}) == "mnist mine.toml");
  CHECK(completions({"logs", ""}) == box.ok({"jobs", "--json"}).json()[0]["id"].get<std::string>());
  CHECK(completions({"cancel", ""}).empty());
}

TEST_CASE("an error is red on a terminal, unless NO_COLOR is set") {
  Sandbox box;
  box.environment["TERM"] = "xterm";
  for (const std::string no_colour : {"", "1"}) {
    box.environment["NO_COLOR"] = no_colour;
    Run terminal = box.launch_program({"script", "-qc", installed_file("raylite").string() + " status", "/dev/null"});
    terminal.status();
    CHECK_THAT(terminal.out(), Says("error:"));
    CHECK((terminal.out().find('\033') != std::string::npos) == no_colour.empty());
    CHECK(box.run({"status"}).err().starts_with("error: "));
  }
}
