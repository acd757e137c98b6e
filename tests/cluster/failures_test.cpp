#include <csignal>
#include <sstream>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "scheduler/client/channel.hpp"
#include "tests/support/hosts.hpp"
#include "tests/support/jobs.hpp"

namespace {

std::string repl(Sandbox& box, const std::string& input) {
  Run run = box.launch_program({installed_file("raylite"), "repl"}, input);
  run.status();
  return run.out() + run.err();
}

}  // namespace

TEST_CASE("a head that is killed and started again knows its jobs and named actors, and training never stops") {
  Sandbox head;
  Sandbox node;
  head.start_head({"--cpus", "1"});
  node.join(head, {"--cpus", "1"});
  repl(head, "spawn({'Counter', name = 'till', detached = true}, 41):add(0)");
  Run run = head.launch(endless_job(head) + Words{"--workers", "2"});
  const std::string job = run.event("start")["job"];
  const Json before = head.status();

  kill(before["head_pid"], SIGKILL);
  run.await_training_on(2);
  CHECK(head.start_head() == before["address"].get<std::string>());
  CHECK(head.status()["actors"] == before["actors"]);
  CHECK(repl(node, "actor('till'):add(1)") == "42\n");
  CHECK(run.events("resize").empty());

  kill(before["actors"].back()["job"] == job ? before["actors"].back()["pid"] : before["actors"][0]["pid"], SIGKILL);
  CHECK(run.event("resize")["workers"] == 2);
  head.ok({"cancel", job});
  CHECK(run.status() == 143);
}

TEST_CASE("while the head is away checkpoints go on, and a worker that dies is replaced once it is back") {
  Sandbox head;
  Sandbox node;
  head.start_head({"--cpus", "0"});
  node.join(head, {"--cpus", "2"});
  Run run = head.launch(endless_job(head) + Words{"--workers", "2"});
  run.event("step");
  const Json before = head.status();
  kill(before["head_pid"], SIGKILL);
  const size_t saved = run.events("checkpoint").size();
  CHECK(eventually([&] { return run.events("checkpoint").size() > saved + 10; }));
  kill(before["actors"][0]["pid"], SIGKILL);
  CHECK_THAT(run.event("waiting")["message"].get<std::string>(), Says("waiting for the head"));
  head.start_head();
  run.await_training_on(2);
  CHECK(head.status()["actors"].size() == 2);
}

TEST_CASE("a head's database of format version 1 still opens") {
  Sandbox box;
  box.write("home/head.db", read_file("tests/scheduler/fixtures/head-v1.db"));
  box.start_head();
  const Json jobs = box.ok({"jobs", "--json"}).json();
  CHECK(jobs[0]["state"] == "succeeded");
  CHECK(jobs.size() == 2);
}

TEST_CASE("a node with another protocol version is refused, naming both") {
  Sandbox box;
  const std::string address = box.start_head();
  wire::Network network{wire::ClusterKey(trim(read_file(box / "home/token")))};
  wire::Socket socket = network.connect(address, 1000);
  socket.send(wire::encode(std::tuple(99, 1, 0, 0)));
  std::optional<wire::Received> answer;
  REQUIRE(eventually([&] { return (answer = socket.try_receive()).has_value(); }));
  CHECK_THAT(std::get<scheduler::Refusal>(scheduler::decode(answer.value().bytes()).message).reason,
             Says(fmt::format("version 99 and the other version {}", scheduler::protocol_version)));
}

TEST_CASE("past its limit of connections a head refuses at once, and serves again when they close") {
  Sandbox box({"prlimit", "--nofile=100"});
  const std::string address = box.start_head();
  {
    wire::Network network{wire::ClusterKey(trim(read_file(box / "home/token")))};
    std::deque<wire::WatchedConnection> connections;
    std::optional<std::string> refusal;
    while (!refusal) {
      auto& newest = connections.emplace_back(network.connect_watched(address, 1000));
      REQUIRE(eventually([&] { return (refusal = newest.failure()) || newest.times_accepted > 0; }));
    }
    CHECK_THAT(*refusal, Says("limit of connections"));
    CHECK(connections.size() > 40);
  }
  CHECK(eventually([&] { return box.run({"status"}).status() == 0; }));
}

TEST_CASE("a node sizes itself to its cpuset") {
  Sandbox box({"taskset", "--cpu-list", std::to_string(sched_getcpu())});
  box.start_head({});
  CHECK(box.status()["nodes"][0]["cpus"] == 1);
  CHECK(box.ok({"submit", "mnist", "--steps", "1", "--json"}).event("start")["workers"] == 1);
}

TEST_CASE("nodes advertise a reachable address, keep to their ports, and refuse strangers on every one") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(3);
  hosts.shell(1,
              "echo \"127.0.1.1 $(hostname) localhost\" > hosts && mount --bind hosts /etc/hosts && "
              "ip link add decoy type veth && ip address add 10.1.1.1/24 dev decoy && ip link set decoy up");
  hosts.shell(2, "ip address add 10.77.0.99/24 dev wire");
  const Words options{"--cpus", "1", "--ports", "9000:9009"};
  hosts[0].ok(Words{"start", "--head", "--host", Hosts::address(0)} + options);
  hosts[1].join(hosts[0], options);
  hosts[2].join(hosts[0], options + Words{"--host", "10.77.0.99"});
  const Json nodes = hosts[0].status()["nodes"];
  std::set<std::string> advertised;
  for (const Json& node : nodes) advertised.insert(node["host"].get<std::string>());
  CHECK(advertised == std::set<std::string>{Hosts::address(0), Hosts::address(1), "10.77.0.99"});

  Run run = hosts[0].launch(endless_job(hosts[0]) + Words{"--workers", "3"});
  run.event("step");
  Run listing = hosts[0].launch_program({"sh", "-c", "ss -ltnH | awk '{ print $4 }'"});
  listing.status();
  int listeners = 0;
  std::istringstream addresses(listing.out());
  for (std::string address; addresses >> address; ++listeners) {
    CHECK_THAT(address, Says(":900"));
    CHECK_THAT(hosts[1]
                   .run({"status", "--address", address, "--token-file", hosts[1].write("wrong", std::string(64, '0'))})
                   .err(),
               Says("refused the token"));
  }
  CHECK(listeners == 6);
  run.await_training_on(3);
}
