#include "scheduler/head/head.hpp"

#include "base/wire/codec.hpp"
#include "scheduler/head/placement.hpp"
#include "tests/support/test.hpp"

using namespace raylite::scheduler;

namespace {

/// A head under a fake clock, with agents that do only what the test tells them.
class Bench {
 public:
  Bench() {
    add_node("a", 2);
    ask(StartJob{"job", "a"});
  }

  Message ask(Message request, const std::string& sender = "client") {
    head_.handle(now_, {sender, {1, std::move(request)}});
    return collect();
  }

  void add_node(const std::string& id, int cpus) { report(id, {}, true, cpus); }

  void report(const std::string& node, std::vector<ProcessReport> processes, bool complete = false, int cpus = 0) {
    ask(NodeReport{{.id = node, .address = node, .capacity = {cpus}}, std::move(processes), complete}, node);
  }

  Message spawn(std::vector<std::string> ids, ActorSpec spec) {
    spec.job = "job";
    Message answer = ask(Spawn{std::move(spec), ids});
    for (auto& id : ids) ask(WatchActor{std::move(id)});
    return answer;
  }

  void pass(Millis time) {
    head_.tick(now_ += time);
    collect();
  }

  Head& head() { return head_; }
  std::map<std::string, ActorInfo> actors;
  std::map<std::string, NodeOrders> orders;

  Message collect() {
    Message answer;
    orders.clear();
    for (auto& [peer, envelope] : head_.take_outgoing()) {
      if (envelope.request != 0) answer = envelope.message;
      if (const auto* actor = std::get_if<ActorInfo>(&envelope.message)) actors[actor->id] = *actor;
      if (const auto* news = std::get_if<NodeOrders>(&envelope.message)) orders[peer] = *news;
    }
    return answer;
  }

 private:
  Head head_{1};
  Millis now_{};
};

}  // namespace

TEST_CASE("placement respects room, and packs or spreads") {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Candidate> nodes(random.between(1, 6));
    int room = 0;
    int roomiest = 0;
    for (Candidate& node : nodes) {
      room += node.room = random.between(0, 5);
      roomiest = std::max(roomiest, node.room);
    }
    const int count = random.between(1, 12);
    const Placement placement = random.pick({Placement::pack, Placement::spread});
    const auto chosen = place(nodes, count, placement);
    REQUIRE(std::ssize(chosen) == (count <= room ? count : 0));
    if (chosen.empty()) continue;
    for (size_t node = 0; node < nodes.size(); ++node) CHECK(std::ranges::count(chosen, node) <= nodes[node].room);
    const auto used = std::ssize(std::set(chosen.begin(), chosen.end()));
    const auto usable = std::ranges::count_if(nodes, [](const Candidate& node) { return node.room > 0; });
    if (placement == Placement::spread) CHECK(used == std::min<ptrdiff_t>(count, usable));
    if (placement == Placement::pack && count <= roomiest) CHECK(used == 1);
  }
}

TEST_CASE("a gang waits whole, and starts when there is room") {
  Bench bench;
  bench.spawn({"x"}, {.resources = {1}});
  bench.spawn({"y", "z"}, {.resources = {1}});
  CHECK(bench.actors["x"].state == ActorState::starting);
  CHECK(bench.actors["y"].state == ActorState::waiting);
  bench.report("a", {{.id = "x.0", .exit_status = 0}});
  CHECK(bench.orders["a"].start.size() == 2);
}

TEST_CASE("a request that no node can meet fails at once, or when its wait ends") {
  Bench bench;
  CHECK_THAT(std::get<Refusal>(bench.spawn({"w"}, {.resources = {3}})).reason,
             Says("cannot hold 1 worker with 3 cores"));
  bench.spawn({"x"}, {.resources = {3}, .wait_seconds = 5});
  bench.spawn({"y"}, {.resources = {9}, .wait_seconds = 5});
  bench.pass(4s);
  bench.add_node("b", 3);
  CHECK(bench.actors["x"].node == "b");
  CHECK(bench.actors["y"].state == ActorState::waiting);
  bench.pass(2s);
  CHECK_THAT(bench.actors["y"].reason, Says("cannot hold"));
}

TEST_CASE("a heartbeat repairs a lost order, and stops what the head does not know") {
  Bench bench;
  bench.spawn({"x"}, {});
  bench.report("a", {{.id = "stray.0"}}, true);
  CHECK(bench.orders["a"].start.at(0).id == "x.0");
  CHECK(bench.orders["a"].stop == std::vector<std::string>{"stray.0"});
}

TEST_CASE("a silent node's actors are lost, or restarted elsewhere") {
  Bench bench;
  bench.add_node("b", 0);
  bench.spawn({"x"}, {});
  bench.spawn({"y"}, {.max_restarts = 1});
  bench.pass(heartbeat_deadline);
  bench.report("b", {});
  bench.pass(1s);
  CHECK_THAT(bench.actors["x"].reason, Says("stopped answering"));
  CHECK(bench.actors["y"].node == "b");
  CHECK(bench.actors["y"].restarts == 1);
}

TEST_CASE("a job ends after its driver and its actors, but not its detached ones") {
  Bench bench;
  bench.spawn({"x"}, {});
  bench.spawn({"y"}, {.name = "keeper", .detached = true});
  bench.head().connection_closed("client");
  bench.collect();
  CHECK(bench.orders["a"].stop == std::vector<std::string>{"x.0"});
  CHECK(std::get<JobInfo>(bench.ask(WatchJob{"job"})).state == JobState::running);
  bench.report("a", {{.id = "x.0", .exit_status = 137}});
  CHECK(std::get<JobInfo>(bench.ask(WatchJob{"job"})).state == JobState::failed);
  CHECK(std::get<ActorInfo>(bench.ask(FindActor{"keeper"})).id == "y");
}

TEST_CASE("another protocol version is refused, naming both") {
  CHECK_THROWS_WITH(decode(wire::encode(std::tuple(99, 0, 0, 0))),
                    Says("version 99") && Says(fmt::format("version {}", protocol_version)));
}
