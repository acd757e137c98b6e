#include "tests/support/jobs.hpp"

#include <csignal>

#include "tests/support/sandbox.hpp"

TEST_CASE("a detached job can be listed, read and cancelled, and keeps its weights") {
  Sandbox box;
  box.start_head();
  const std::string id = box.ok(endless_job(box) + Words{"--workers", "2", "--detach", "--out", "run"}).json()["job"];
  Run follower = box.launch({"logs", id, "--follow", "--json"});
  follower.event("step");
  CHECK(box.ok({"jobs", "--json"}).json()[0]["state"] == "running");
  const Json actors = box.status()["actors"];
  REQUIRE(actors.size() == 2);
  CHECK(actors[1]["rank"] == 1);
  CHECK(actors[1]["job"] == id);
  CHECK(actors[1]["state"] == "running");

  CHECK_THAT(box.ok({"cancel", id}).out(), Says("cancelled"));
  CHECK(follower.status() == 0);
  CHECK_THAT(box.ok({"logs", id}).out(), Says("step 1/") && Says("cancelled after step"));
  CHECK(fs::exists(box / "run/model.safetensors"));
  CHECK(box.status()["actors"].empty());
  CHECK_THAT(box.run({"cancel", "nonesuch"}).err(), Says("no job named 'nonesuch'"));
}

TEST_CASE("Ctrl-C or SIGTERM saves the work and leaves nothing behind") {
  Sandbox box;
  const int signal = GENERATE(SIGINT, SIGTERM);
  Run run = box.launch(endless_job(box) + Words{"--out", "run"});
  run.event("step");
  run.signal(signal);
  CHECK(run.status() == 128 + signal);
  CHECK(fs::exists(box / "run/model.safetensors"));
  CHECK(box.processes().empty());
  CHECK(fs::is_empty(box / "tmp"));
}

TEST_CASE("a private cluster ends with a submit that is killed") {
  Sandbox box;
  Run run = box.launch(endless_job(box));
  run.event("step");
  run.signal(SIGKILL);
  run.status();
  CHECK(eventually([&] { return box.processes().empty() && fs::is_empty(box / "tmp"); }));
}

TEST_CASE("a lost terminal does not end a cluster's job, and stop saves it") {
  Sandbox box;
  box.start_head();
  std::signal(SIGHUP, SIG_DFL);  // The tests may be running under nohup.
  Run run = box.launch(endless_job(box) + Words{"--workers", "1", "--out", "run"});
  run.event("step");
  run.signal(SIGHUP);
  run.status();
  const size_t logged = fs::file_size(box / "run/metrics.jsonl");
  CHECK(eventually([&] { return fs::file_size(box / "run/metrics.jsonl") > logged; }));
  box.ok({"stop"});
  CHECK(fs::exists(box / "run/model.safetensors"));
}

TEST_CASE("a killed agent leaves no process") {
  Sandbox box;
  box.start_head();
  Run run = box.launch(endless_job(box) + Words{"--workers", "2"});
  run.event("step");
  const Json status = box.status();
  kill(status["nodes"][0]["pid"], SIGKILL);
  CHECK(run.status() == 1);
  CHECK(eventually([&] { return box.processes() == std::vector<int>{status["head_pid"]}; }));

  box.start_head();
  CHECK(box.status()["head_pid"] == status["head_pid"]);
  box.ok({"submit", "small.toml"});
}

TEST_CASE("a request that no node can meet fails at once, unless it waits for one") {
  Sandbox box;
  Sandbox late;
  box.start_head({"--cpus", "1"});
  const Words job{"submit", write_small_job(box), "--workers", "2", "--json"};
  Run refused = box.run(job);
  CHECK(refused.status() == 1);
  CHECK_THAT(refused.err(), Says("cannot hold 2 workers with 1 core each"));

  Run patient = box.launch(job + Words{"--wait", "60"});
  REQUIRE(eventually([&] { return patient.err().find("waiting for room") != std::string::npos; }));
  late.join(box, {"--cpus", "1"});
  CHECK(patient.status() == 0);
}

TEST_CASE("two jobs that each want most of the cluster finish in turn") {
  Sandbox box;
  box.start_head({"--cpus", "3"});
  Run first = box.launch(endless_job(box) + Words{"--workers", "2"});
  const std::string id = first.event("start")["job"];
  Run second = box.launch({"submit", "small.toml", "--workers", "2"});
  REQUIRE(eventually([&] { return second.err().find("waiting for room") != std::string::npos; }));
  box.ok({"cancel", id});
  CHECK(second.status() == 0);
  CHECK(first.status() == 143);
}

TEST_CASE("without the head a job goes on, can be cancelled, and still survives a lost worker") {
  Sandbox box;
  box.start_head();
  Run run = box.launch(endless_job(box) + Words{"--workers", "1:2", "--out", "run"});
  run.event("step");
  const Json status = box.status();
  kill(status["head_pid"], SIGKILL);
  const size_t steps = run.events("step").size();
  REQUIRE(eventually([&] { return run.events("step").size() > steps + 1; }));
  if (GENERATE(false, true)) {
    run.signal(SIGINT);
    CHECK(run.status() == 130);
    CHECK(fs::exists(box / "run/model.safetensors"));
  } else {
    kill(status["actors"][1]["pid"], SIGKILL);
    CHECK(run.event("resize")["workers"] == 1);
    CHECK_THAT(run.err(), Says("rank 1 was lost"));
  }
}

TEST_CASE("a follower sees the end of a job that stop cancels") {
  Sandbox head;
  Sandbox node;
  head.start_head();
  node.join(head, {});
  const bool stops_all = GENERATE(false, true, true, true);
  Run run = node.launch(endless_job(node) + Words{"--workers", "1"});
  run.event("step");
  (stops_all ? head : node).ok({"stop"});
  CHECK(run.status() == 143);
  CHECK_THAT(run.err(), Says("cancelled after step"));
  if (!stops_all) CHECK(head.ok({"jobs", "--json"}).json()[0]["state"] == "cancelled");
}

TEST_CASE("--detach reports a job that fails at once, and jobs keeps the reason") {
  Sandbox box;
  box.start_head();
  Run run = box.run({"submit", "mnist", "--workers", "9", "--detach"});
  CHECK(run.status() == 1);
  CHECK_THAT(run.err(), Says("cannot hold 9 workers"));
  CHECK_THAT(box.ok({"jobs"}).out(), Says("failed") && Says("cannot hold 9 workers"));
}
