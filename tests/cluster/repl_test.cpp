#include <csignal>

#include "base/environment.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/sandbox.hpp"

namespace {

Run repl(Sandbox& box, const std::string& input) {
  Run run = box.launch_program({installed_file("raylite"), "repl"}, input);
  run.status();
  return run;
}

/// The REPL in a real terminal, run by tmux.
class Terminal {
 public:
  explicit Terminal(Sandbox& box) : box_(box) {
    tmux({"new-session", "-d", "-x", "150", "-y", "100", installed_file("raylite"), "repl"});
    expect("> ");
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { tmux({"kill-server"}); }

  void press(const Words& keys) { tmux(Words{"send-keys"} + keys); }

  /// Waits for the text to appear after what was last expected.
  void expect(const std::string& text) {
    std::string screen;
    const bool appears = eventually(
        [&] { return (screen = tmux({"capture-pane", "-p", "-J"})).find(text, seen_) != std::string::npos; }, 30s);
    INFO("waiting for '" << text << "' in:\n" << screen);
    REQUIRE(appears);
    seen_ = screen.find(text, seen_) + 1;
  }

 private:
  std::string tmux(const Words& words) {
    Run run = box_.launch_program(Words{"tmux", "-f", "/dev/null", "-S", box_ / "tmux"} + words);
    run.status();
    return run.out();
  }

  Sandbox& box_;
  size_t seen_ = 0;
};

Run start_training(Sandbox& box) {
  box.start_head();
  Run run = box.launch({"submit", write_small_job(box), "--workers", "2", "--steps", "100000000", "--out", "run",
                        "--json", "--set", "train.eval_every=100000000", "--set", "train.log_every=500", "--set",
                        "train.checkpoint_every=100000000"});
  run.event("step");
  return run;
}

}  // namespace

TEST_CASE("a pipe of statements prints their values") {
  Sandbox box;
  Run run = repl(box, R"(c = spawn({"Counter", name = "till"}, 10)
c:add(5)
f = c.async:add(1)
get({f, actor("till").async:value()})[1]
help(c)
for _, node in ipairs(nodes()) do
  print(node.alive, #actors() > 0, jobs()[1].state)
end
d = spawn("Dictionary") d:set("é", "it's \"text\"")
d:all()
d:get("missing")
kill(c)
)");
  CHECK(run.status() == 0);
  CHECK(run.out() ==
        "15\n16\nCounter()\nCounter(long)\n  add(long) -> long\n  value() -> long\ntrue\ttrue\trunning\n{é = \"it's "
        "\\\"text\\\"\"}\n");
}

TEST_CASE("each mistake gets one line, and the next statement still runs") {
  const auto [code, complaint] = GENERATE(table<std::string, std::string>({
      {"c:ad(1)", "did you mean 'add'?"},
      {"c:add('x')", "argument 1 has the wrong type; it is add(long) -> long"},
      {"c:add()", "does not take 0 arguments; it is add(long) -> long"},
      {"c.add(1)", "call it with a colon"},
      {"spawn('Countr')", "did you mean 'Counter'?"},
      {"spawn('Counter', 1, 2)", "it is Counter() or Counter(long)"},
      {"spawn({'Counter', cpu = 1})", "did you mean 'cpus'?"},
      {"spwan('Counter')", "did you mean 'spawn'?"},
      {"get(spawn('Probe').async:sleep(100), 0.01)", "did not answer in time"},
      {"t = {} t[1] = t c:add(t)", "holds itself"},
      {"use('/bin/true')", "cannot read the program's classes"},
      {"job()", "no training job is running"},
  }));
  Sandbox box;
  Run run = repl(box, "c = spawn('Counter')\n" + code + "\nc:add(1)\n");
  CHECK(run.status() == 1);
  CHECK(run.out() == "1\n");
  CHECK_THAT(run.err(), Says(complaint));
  CHECK(std::ranges::count(run.err(), '\n') == 1);
}

TEST_CASE("a script can use a program's classes, and stops at its first error") {
  Sandbox box;
  const fs::path script = box.write("script.lua", fmt::format(R"(use("{}")
local link = spawn("Link")
link:begin(link, {{{{1, 2.5}}}})
print(link:parts()[1][2])
error("enough")
print("not reached"))",
                                                              installed_file("examples/ring_allreduce").string()));
  Run run = box.run({"repl", script});
  CHECK(run.status() == 1);
  CHECK(run.out() == "2.5\n");
  CHECK_THAT(run.err(), Says("script.lua:5: enough"));
}

TEST_CASE("a terminal has completion and history, and Ctrl-C abandons only the wait") {
  Sandbox box;
  Terminal terminal(box);
  terminal.press({"c = spa", "Tab", "('Cou", "Tab", "', 10)", "Enter", "c:a", "Tab", "(5)", "Enter"});
  terminal.expect("c = spawn('Counter', 10)");
  terminal.expect("\n15");
  terminal.press({"Up", "Enter"});
  terminal.expect("\n20");
  for (const char* endless : {"spawn('Probe'):sleep(1000)", "while true do end"}) {
    terminal.press({std::string("print('wait' .. 'ing') ") + endless, "Enter"});
    terminal.expect("waiting");
    terminal.press({"C-c"});
    terminal.expect("interrupted");
    terminal.expect("\n> ");
  }
  terminal.press({"half a line"});
  terminal.expect("half a line");
  terminal.press({"C-c"});
  terminal.expect("\n> ");
  terminal.press({"c:add(1)", "Enter"});
  terminal.expect("\n21");
  terminal.press({"C-d"});
  CHECK(eventually([&] { return box.processes().empty(); }));
  CHECK_THAT(read_file(box / "home/repl_history"), Says("c:add(1)"));
}

TEST_CASE("a training job can be read and steered, and the changes are recorded") {
  Sandbox box;
  Run training = start_training(box);
  Run run = repl(box, R"(j = job()
paused = j:pause().step
j:status().step == paused
j:weights()[1]
j:weights("dense/kernel").shape
j:set_learning_rate(0.125).step == paused
j:evaluate().samples
io.open(j:checkpoint().path) ~= nil
j:resume().step == paused
j:status().learning_rate
j:weights("dense/kernal")
j:set_learning_rate(-1)
)");
  CHECK(run.out() == "true\nconv2d/kernel\n72×96\ntrue\n50\ntrue\ntrue\n0.125\n");
  CHECK_THAT(run.err(), Says("did you mean 'dense/kernel'?") && Says("not negative"));
  training.signal(SIGINT);
  CHECK(training.status() == 130);
  CHECK_THAT(training.err(), Says("cancelled after step"));  // And not that the replicas differ.
  REQUIRE(training.events("control").size() == 3);
  CHECK(training.events("control")[1]["learning_rate"] == 0.125);
  CHECK(read_file(box / "run/metrics.jsonl") == training.out());
}

TEST_CASE("a pause ends when its REPL goes") {
  Sandbox box;
  Run training = start_training(box);
  Run run = box.launch({"repl", box.write("pause.lua", "job():pause() spawn('Probe'):sleep(1000)")});
  const int64_t paused = training.event("control")["step"];
  run.signal(SIGKILL);
  run.status();
  REQUIRE(eventually([&] { return training.events("step").back()["step"] > paused; }));
  CHECK(training.events("control").back()["action"] == "resume");
  CHECK(eventually([&] { return box.status()["actors"].size() == 2; }));
}
