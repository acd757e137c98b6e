#pragma once

#include <algorithm>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "scheduler/head/head.hpp"

namespace raylite::test {

/// A real Head, with simple agents and a network that delays, loses and partitions, all driven by one seed.
class Simulation {
 public:
  static constexpr int cores_per_node = 10;

  Simulation(uint64_t seed, int node_count) : random_(seed), nodes_(node_count) {
    for (size_t index = 0; index < nodes_.size(); ++index) boot(index);
    advance(100ms);
    send_to_head("driver", scheduler::StartJob{"job", nodes_[0].info.id});
  }

  bool has_faults = false;
  bool checks_every_event = true;

  void spawn(int count, int cpus, scheduler::Placement placement) {
    scheduler::Spawn request{{.job = "job",
                              .resources = {cpus},
                              .placement = placement,
                              .max_restarts = 1 << 30,
                              .detached = true,
                              .wait_seconds = 1e9}};
    for (; count > 0; --count) request.ids.push_back(std::to_string(++last_actor_));
    send_to_head("driver", std::move(request));
  }

  void do_something() {
    const size_t index = random_() % nodes_.size();
    Node& node = nodes_[index];
    switch (random_() % 12) {
      case 0: return boot(index);
      case 1: node.cut_until = now_ + Millis(random_() % 25'000); return;
      case 2: return restart_head();
      case 3: return send_to_head("driver", scheduler::KillActor{std::to_string(random_() % (last_actor_ + 1))});
      case 4:
      case 5:
        if (!node.processes.empty()) end(node, node.processes.begin()->first);
        return;
      default:
        return spawn(1 + static_cast<int>(random_() % 3), static_cast<int>(random_() % 5),
                     scheduler::Placement{static_cast<uint8_t>(random_() % 2)});
    }
  }

  void advance(Millis time) {
    for (const Millis end = now_ + time; now_ < end; now_ += 50ms) {
      for (Node& node : nodes_) {
        if (std::exchange(node.next_heartbeat, now_ >= node.next_heartbeat ? now_ + 1s : node.next_heartbeat) <= now_)
          report(node);
        for (; !node.to_head.empty() && node.to_head.front().first <= now_; node.to_head.pop_front())
          send_to_head(node.info.id, node.to_head.front().second);
        for (; !node.from_head.empty() && node.from_head.front().first <= now_; node.from_head.pop_front())
          obey(node, node.from_head.front().second);
      }
      head_.tick(now_ - head_started_);
      flush();
    }
  }

  scheduler::Status status() {
    head_.handle(now_ - head_started_, {"observer", {1, scheduler::GetStatus{}}});
    return std::get<scheduler::Status>(head_.take_outgoing().at(0).envelope.message);
  }

  /// Once all is quiet: every actor runs, unless its gang does not fit in what is free.
  void check_all_placeable_is_placed() {
    const scheduler::Status seen = status();
    std::map<std::string, std::pair<int, scheduler::Resources>> waiting;
    for (const auto& actor : seen.actors) {
      const auto& record = stored_.actors.at(actor.id).value();
      if (actor.state == scheduler::ActorState::starting) throw Error("actor {} never started", actor.id);
      if (actor.state == scheduler::ActorState::waiting)
        waiting[record.gang] = {waiting[record.gang].first + 1, record.spec.resources};
    }
    if (std::ranges::count(seen.nodes, true, &scheduler::NodeInfo::alive) != std::ssize(nodes_))
      throw Error("a node did not come back");
    for (const auto& [name, gang] : waiting) {
      int room = 0;
      for (const auto& node : seen.nodes) room += node.alive ? node.free.room_for(gang.second, gang.first) : 0;
      if (room >= gang.first) throw Error("the gang of actor {} fits, but waits", name);
    }
  }

 private:
  struct Running {
    scheduler::ProcessReport report;
    std::string actor;
    int cpus = 0;
  };
  struct Node {
    scheduler::NodeInfo info;
    std::map<std::string, Running> processes;
    std::deque<std::pair<Millis, scheduler::NodeReport>> to_head;
    std::deque<std::pair<Millis, scheduler::NodeOrders>> from_head;
    Millis next_heartbeat{};
    Millis cut_until{};
  };

  /// A node that crashes comes back as another.
  void boot(size_t index) {
    indices_.erase(nodes_[index].info.id);
    nodes_[index] = {{.id = fmt::format("node{}", ++last_node_), .capacity = {cores_per_node}}};
    indices_[nodes_[index].info.id] = index;
  }

  void restart_head() {
    for (Node& node : nodes_) node.from_head.clear();
    head_ = scheduler::Head(1);
    head_started_ = now_;
    head_.restore(stored_);
    send_to_head("driver", scheduler::AttachJob{"job"});
  }

  template <class Message>
  void transmit(const Node& node, std::deque<std::pair<Millis, Message>>& link, Message message) {
    if (has_faults && (now_ < node.cut_until || random_() % 10 == 0)) return;
    link.emplace_back(now_ + Millis(has_faults ? random_() % 1500 : 0), std::move(message));
  }

  void report(Node& node) {
    scheduler::NodeReport whole{node.info, {}, true};
    for (const auto& [id, process] : node.processes) whole.processes.push_back(process.report);
    transmit(node, node.to_head, std::move(whole));
  }

  static void end(Node& node, const std::string& id) {
    node.processes[id].report = {.id = id, .exit_status = 1, .reason = "died"};
  }

  void obey(Node& node, const scheduler::NodeOrders& orders) {
    for (const auto& launch : orders.start) {
      node.processes.emplace(
          launch.id,
          Running{{launch.id, 1, scheduler::WorkerAddresses{}}, launch.actor.value().id, launch.resources.cpus});
    }
    for (const auto& id : orders.stop) end(node, id);
    for (const auto& id : orders.forget) node.processes.erase(id);
    if (checks_every_event) check_safety();
  }

  void send_to_head(const std::string& sender, scheduler::Message message) {
    head_.handle(now_ - head_started_, {sender, {0, std::move(message)}});
    flush();
    if (checks_every_event) check_safety();
  }

  void flush() {
    for (auto& [peer, envelope] : head_.take_outgoing()) {
      auto* orders = std::get_if<scheduler::NodeOrders>(&envelope.message);
      if (orders != nullptr && indices_.contains(peer))
        transmit(nodes_[indices_[peer]], nodes_[indices_[peer]].from_head, std::move(*orders));
    }
    const auto keep = [](auto& stored, auto changes) {
      for (auto& [id, record] : changes)
        record ? static_cast<void>(stored[id] = std::move(record)) : static_cast<void>(stored.erase(id));
    };
    scheduler::Durable changes = head_.take_changes();
    keep(stored_.nodes, std::move(changes.nodes));
    keep(stored_.jobs, std::move(changes.jobs));
    keep(stored_.actors, std::move(changes.actors));
  }

  /// No node is overbooked. Among the nodes that the head counts on, no actor runs twice; a node that is cut off may
  /// still run an old life, which nobody is sent to.
  void check_safety() const {
    std::set<std::string> live;
    for (const Node& node : nodes_) {
      const auto known = stored_.nodes.find(node.info.id);
      const bool is_counted_on = known != stored_.nodes.end() && known->second.value().alive;
      int cpus = 0;
      for (const auto& [id, process] : node.processes) {
        if (process.report.exit_status) continue;
        cpus += process.cpus;
        if (is_counted_on && !live.insert(process.actor).second) throw Error("actor {} runs twice", process.actor);
      }
      if (cpus > cores_per_node) throw Error("{} is overbooked", node.info.id);
    }
  }

  std::mt19937_64 random_;
  Millis now_{};
  Millis head_started_{};
  scheduler::Head head_{1};
  scheduler::Durable stored_;
  std::vector<Node> nodes_;
  std::map<std::string, size_t> indices_;
  int last_node_ = 0;
  int last_actor_ = 0;
};

}  // namespace raylite::test
