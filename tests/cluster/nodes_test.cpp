#include <csignal>

#include "base/text.hpp"
#include "tests/support/sandbox.hpp"

TEST_CASE("a head starts, takes a node, and stops with it") {
  Sandbox head;
  Sandbox node;
  const Run started = head.ok({"start", "--head", "--port", "0", "--cpus", "3"});
  const std::string address = head.status()["address"];
  CHECK_THAT(started.out(), Says("raylite start --address " + address));
  CHECK(fs::status(head / "home/token").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK_THAT(head.run({"start", "--head"}).err(), Says("already running"));

  node.join(head, {"--cpus", "5"});
  const Json status = node.status();
  CHECK(status["nodes"][0]["cpus"] == 3);
  CHECK(status["nodes"][1]["cpus"] == 5);
  CHECK(std::ranges::count(head.processes(), status["head_pid"].get<int>()) == 1);
  CHECK_THAT(head.ok({"status"}).out(), Says("5/5"));

  head.ok({"stop"});
  CHECK(eventually([&] { return head.processes().empty() && node.processes().empty(); }));
  CHECK_THAT(head.run({"status"}).err(), Says("no cluster is running"));
}

TEST_CASE("stop ends only its own home's node or cluster") {
  Sandbox first;
  Sandbox second;
  Sandbox node;
  first.start_head();
  second.start_head();
  node.join(second, {});
  first.ok({"stop"});
  node.ok({"stop"});
  CHECK(eventually([&] { return second.status()["nodes"][1]["alive"] == false; }));
  CHECK(second.status()["nodes"][0]["alive"] == true);
}

TEST_CASE("without the token nothing can be read or joined, and the token reaches no log") {
  Sandbox head;
  Sandbox stranger;
  const std::string address = head.start_head();
  CHECK(stranger.run({"status", "--address", address}).status() == 2);
  stranger.environment["RAYLITE_TOKEN"] = std::string(64, '0');
  CHECK_THAT(stranger.run({"status", "--address", address}).err(), Says("refused the token"));
  CHECK_THAT(stranger.run({"start", "--address", address}).err(), Says("refused the token"));
  stranger.environment["RAYLITE_TOKEN"] = "short";
  CHECK_THAT(stranger.run({"start", "--head", "--port", "0"}).err(), Says("too short"));
  CHECK(head.status()["nodes"].size() == 1);

  const std::string token(trim(read_file(head / "home/token")));
  stranger.environment["RAYLITE_TOKEN"] = token;
  stranger.environment["RAYLITE_ADDRESS"] = address;
  stranger.ok({"submit", "mnist", "--steps", "1", "--workers", "1", "--out", "run"});
  for (const auto& folder : {head / "home/logs", stranger / "run"}) {
    for (const auto& file : fs::recursive_directory_iterator(folder)) {
      if (file.is_regular_file()) CHECK(read_file(file).find(token) == std::string::npos);
    }
  }
}

TEST_CASE("a cluster that was named but is not there is an error") {
  Sandbox box;
  const std::string address = box.start_head();
  box.ok({"stop"});
  box.environment["RAYLITE_ADDRESS"] = address;
  Run submit = box.run({"submit", "mnist"});
  CHECK(submit.status() == 1);
  CHECK_THAT(submit.err(), Says("cannot reach the head at " + address));
}

TEST_CASE("a port in use is named") {
  Sandbox first;
  Sandbox second;
  const std::string address = first.start_head();
  const std::string port = address.substr(address.find(':') + 1);
  CHECK_THAT(second.run({"start", "--head", "--port", port}).err(), Says("port " + port + " on 127.0.0.1 is in use"));
}

TEST_CASE("a node in the foreground ends on Ctrl-C") {
  Sandbox box;
  Run node = box.launch({"start", "--head", "--port", "0", "--foreground"});
  REQUIRE(eventually([&] { return !node.out().empty(); }));
  node.signal(SIGINT);
  CHECK(node.status() == 130);
  CHECK(box.processes().empty());
}

TEST_CASE("bad usage exits with 2 and says what is wrong") {
  const auto [words, complaint] = GENERATE(table<Words, std::string>({
      {{"sumbit"}, "did you mean 'submit'?"},
      {{"start"}, "--head"},
      {{"start", "--address", "nowhere"}, "HOST:PORT"},
      {{"submit"}, "JOB is required"},
      {{"submit", "mnist", "--workers", "0"}, "must be at least 1"},
      {{"submit", "mnist", "--set", "train.bach=3"}, "did you mean 'train.batch'?"},
      {{"submit", "mnist", "--detach"}, "needs a running cluster"},
  }));
  Sandbox box;
  Run run = box.run(words);
  CHECK(run.status() == 2);
  CHECK_THAT(run.err(), Says(complaint));
  CHECK(run.out().empty());
}
