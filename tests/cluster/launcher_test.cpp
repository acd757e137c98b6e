#include <csignal>

#include "tests/support/jobs.hpp"
#include "tests/support/sandbox.hpp"
#include "trainer/launcher/variables.hpp"

TEST_CASE("LOCAL_RANK indexes a rank's own GPU among those of its node") {
  const std::vector<launcher::Seat> seats{{"a", "10.0.0.1:1", "10.0.0.1:2", {"4", "5"}},
                                          {"b", "10.0.0.2:1", "10.0.0.2:2", {"0", "1"}},
                                          {"a", "10.0.0.1:3", "10.0.0.1:4", {"6", "7"}}};
  auto variables = launcher::variables_for(seats, 2);
  CHECK(variables["CUDA_VISIBLE_DEVICES"] == "4,6,5,7");
  CHECK(variables["LOCAL_RANK"] + variables["LOCAL_WORLD_SIZE"] + variables["GROUP_RANK"] +
            variables["GROUP_WORLD_SIZE"] ==
        "1202");
  CHECK(variables["MASTER_ADDR"] + " " + variables["MASTER_PORT"] == "10.0.0.1 1");
  CHECK(
      Json::parse(variables["TF_CONFIG"]) ==
      Json::parse(
          R"({"cluster": {"worker": ["10.0.0.1:2", "10.0.0.2:2", "10.0.0.1:4"]}, "task": {"type": "worker", "index": 2}})"));
}

TEST_CASE("run gives each rank its variables and its arguments untouched, and prefixes its output") {
  Sandbox box;
  box.environment["CUDA_VISIBLE_DEVICES"] = "0,1";
  box.start_head({"--cpus", "1", "--gpus", "2"});
  box.environment["NCCL_DEBUG"] = "WARN";
  const char* script =
      R"(printf '%s/%s %s %s %s' $RANK $WORLD_SIZE $CUDA_VISIBLE_DEVICES $NCCL_DEBUG "$X"; printf '<%s>' "$@"; echo oops >&2)";
  const Run run =
      box.ok({"run", "--env", "X=a=b c", "--", "sh", "-c", script, "sh", "[1,2]", "", "--json", "$HOME *", "--"});
  CHECK_THAT(run.out(), (Says("[rank 0] 0/2 0,1 ") || Says("[rank 0] 0/2 1,0 ")) &&
                            Says(" WARN a=b c<[1,2]><><--json><$HOME *><-->\n") && Says("[rank 1] 1/2"));
  CHECK_THAT(run.err(), Says("[rank 1] oops"));
  CHECK(box.run({"run", "--workers", "2"}).status() == 2);
  CHECK(box.run({"run", "--", "no-such-program"}).status() == 127);
}

TEST_CASE("run restarts all ranks after a failure, up to its limit, and reports the failing rank's status") {
  Sandbox box;
  box.start_head();
  const Words job{"--", "sh", "-c",
                  R"([ $TORCHELASTIC_RESTART_COUNT = 2 ] && exit; [ $RANK = 1 ] && exit 7; sleep 1000 & wait)"};
  CHECK_THAT(box.ok(Words{"run", "--workers", "3"} + job).err(), Says("rank 1 exited with status 7; restart 2 of 3"));
  Run failed = box.run(Words{"run", "--workers", "3", "--max-restarts", "1"} + job);
  CHECK(failed.status() == 7);
  CHECK_THAT(failed.err(), Says("error: rank 1 exited with status 7"));
}

TEST_CASE("run outlives a killed worker, leaves nothing of it, and passes on a cancellation") {
  Sandbox box;
  box.start_head();
  Run run = box.launch({"run", "--json", "--workers", "2", "--", "sh", "-c",
                        R"(sh -c 'trap "sleep 0.2; echo saved >&2; exit" TERM; sleep 1000 & echo $!; wait'; true)"});
  REQUIRE(eventually([&] { return run.events("output").size() == 2; }));
  const std::vector first = run.events("output");
  kill(box.status()["actors"][0]["pid"], SIGKILL);
  REQUIRE(eventually([&] { return run.events("output").size() == 4; }));
  CHECK(eventually([&] { return run.err().find("saved") != std::string::npos; }));
  const size_t said = run.err().size();
  for (const Json& line : first)
    CHECK(eventually(
        [&] { return std::ranges::count(box.processes(), std::stoi(line["text"].get<std::string>())) == 0; }));
  run.signal(SIGINT);
  CHECK(run.status() == 130);
  CHECK_THAT(run.err().substr(said), Says("[rank 0] saved") && Says("[rank 1] saved"));
}

TEST_CASE("the tasks of a Slurm step form one cluster, save when they are pre-empted, and resume when requeued") {
  Sandbox box;
  const Words job = endless_job(box);
  int64_t saved = -1;
  for (const char* restarts : {"0", "1"}) {
    std::deque<Run> tasks;
    for (const char* rank : {"1", "0"}) {
      for (const auto& [name, value] : {std::pair{"SLURM_JOB_ID", "42"},
                                        {"SLURM_STEP_NUM_TASKS", "2"},
                                        {"SLURM_PROCID", rank},
                                        {"SLURM_RESTART_COUNT", restarts}})
        box.environment[name] = value;
      tasks.push_front(box.launch(job));
    }
    tasks[0].await_training_on(2);
    CHECK(tasks[0].event("start")["resumed_from"] == (saved < 0 ? Json() : Json(saved)));
    for (const int pid : box.processes()) kill(pid, SIGTERM);
    CHECK(tasks[0].status() == 143);
    CHECK(tasks[1].status() == 0);
    CHECK(tasks[1].out().empty());
    saved = tasks[0].events("checkpoint").back()["step"];
  }
  CHECK_THAT(fs::directory_iterator(box / "runs")->path().string(), Says("runs/small-42-"));
}

TEST_CASE("a Slurm job of one task resumes too, and each job in its script has a folder of its own") {
  Sandbox box;
  box.environment["SLURM_JOB_ID"] = "7";
  const Words job{"submit", write_small_job(box), "--json", "--steps"};
  for (const char* steps : {"2", "3"}) box.ok(job + Words{steps});
  box.environment["SLURM_RESTART_COUNT"] = "1";
  CHECK(box.ok(job + Words{"2"}).event("start")["resumed_from"] == 2);
}

TEST_CASE("up starts a node on each host, and leaves none if one fails") {
  Sandbox box;
  box.environment["XDG_STATE_HOME"] = box / "state";
  const std::string ssh = "sh " + box.write("ssh", R"(echo "$@" >>command-lines; shift 5
[ "$1" = broken -o -e unreachable ] && echo "No route to host" >&2 && exit 255
SSH_CONNECTION="127.0.0.1 1 127.0.0.1 22" sh -c "$2" && echo Transferred >&2)")
                                      .string();
  CHECK_THAT(box.run({"up", "--ssh", ssh, "--hosts", "a,broken,c"}).err(), Says("broken: No route to host"));
  CHECK(eventually([&] { return box.processes().empty(); }));
  CHECK_THAT(box.run({"up", "--hosts", "a,-oProxyCommand=x"}).err(), Says("is not HOST"));

  for (const char* hosts : {"\xEF\xBB\xBF# Ours\r\na slots=1\r\n\r\nb:1\r\n",
                            R"({"cluster": {"worker": ["b:2222", "a:2223"], "chief": ["a:2222"]}})"}) {
    CHECK(box.ok({"up", "--json", "--ssh", ssh, "--hostfile", box.write("hosts", hosts)}).json()["hosts"] ==
          Json{"a", "b"});
    CHECK(box.status()["nodes"].size() == 2);
    CHECK(box.ok({"submit", write_small_job(box), "--workers", "2", "--json"}).event("done")["identical_replicas"] ==
          2);
    CHECK_THAT(read_file(box / "command-lines"), !Says(read_file(box / "state/raylite/hosts/a/token").substr(0, 16)));
    CHECK_THAT(box.run({"stop"}).err(), Says("raylite down"));
    box.write("unreachable", "");
    CHECK_THAT(box.run({"down"}).err(), Says("a: No route to host"));
    fs::remove(box / "unreachable");
    box.ok({"down"});
    CHECK(eventually([&] { return box.processes().empty(); }));
  }
}
