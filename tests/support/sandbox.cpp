#include "tests/support/sandbox.hpp"

#include <fcntl.h>

#include <csignal>
#include <fstream>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace raylite::test {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Run::Run(Command command, const fs::path& output_stem)
    : out_(output_stem.string() + ".out"), err_(output_stem.string() + ".err") {
  const File out(out_, O_WRONLY | O_CREAT);
  const File err(err_, O_WRONLY | O_CREAT);
  command.output_fd = out.fd();
  command.error_fd = err.fd();
  command.signal_when_orphaned = SIGKILL;
  process_.emplace(command);
}

int Run::status() {
  if (!eventually([&] { return process_->poll().has_value(); }, 240s)) FAIL("the command hangs: " << err());
  return process_->wait().code;
}

std::vector<Json> Run::events(std::string_view kind) const {
  std::vector<Json> found;
  std::ifstream lines(out_);
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (line.starts_with(fmt::format(R"({{"event":"{}",)", kind))) found.push_back(Json::parse(line));
  }
  return found;
}

Json Run::event(std::string_view kind) const {
  eventually([&] { return !events(kind).empty() || !events("error").empty(); });
  if (events(kind).empty()) FAIL("there is no " << kind << " event: " << err());
  return events(kind).front();
}

Json Run::await(std::string_view kind, const std::function<bool(const Json&)>& test) const {
  std::vector<Json> seen;
  bool has_come = false;  // Kept, since a later event may make the test false again.
  eventually([&] {
    has_come = !(seen = events(kind)).empty() && test(seen.back());
    return has_come || !events("error").empty();
  });
  if (!has_come) FAIL("the awaited " << kind << " event did not come: " << err());
  return seen.back();
}

void Run::await_training_on(int workers) const {
  const size_t before = events("step").size();
  await("step", [&](const Json& step) { return step["workers"] == workers && events("step").size() > before; });
}

Sandbox::Sandbox(Words prefix)
    : environment{{"RAYLITE_HOME", *this / "home"},
                  {"RAYLITE_DATA", *this / "cache"},
                  {"TMPDIR", *this / "tmp"},
                  {"CUDA_VISIBLE_DEVICES", ""}},
      prefix_(std::move(prefix)) {
  make_folder(*this / "tmp");
  make_folder(*this / "output");
}

Sandbox::~Sandbox() {
  try {
    run({"stop"});
    CHECK(eventually([&] { return processes().empty(); }, 15s));
  } catch (...) {
    FAIL_CHECK("the sandbox could not be stopped");
  }
  for (const int pid : processes()) kill(pid, SIGKILL);
}

Run Sandbox::launch_program(const Words& words, const std::string& input) {
  return {{.arguments = prefix_ + Words{"env", "--chdir", path()} + words, .environment = environment, .input = input},
          *this / "output" / std::to_string(++runs_)};
}

Run Sandbox::launch(const Words& arguments) { return launch_program(Words{installed_file("raylite")} + arguments); }

Run Sandbox::run(const Words& arguments) {
  Run command = launch(arguments);
  command.status();
  return command;
}

Run Sandbox::ok(const Words& arguments) {
  Run command = run(arguments);
  INFO(raylite::join(arguments, " ") << "\n" << command.err());
  REQUIRE(command.status() == 0);
  return command;
}

std::string Sandbox::start_head(const Words& options) {
  return ok(Words{"start", "--head", "--port", "0", "--json"} + options).json()["address"];
}

void Sandbox::join(Sandbox& head, const Words& options) {
  ok(Words{"start", "--address", head.status()["address"], "--token-file", head / "home/token"} + options);
}

std::vector<int> Sandbox::processes() const {
  const std::string mark = "TMPDIR=" + (*this / "tmp").string();
  std::vector<int> pids;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = parse_int(entry.path().filename().string());
    std::ifstream variables(entry.path() / "environ");
    for (std::string variable; pid && std::getline(variables, variable, '\0');) {
      if (variable == mark) pids.push_back(*pid);
    }
  }
  return pids;
}

}  // namespace raylite::test
