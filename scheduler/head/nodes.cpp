// The head's dealings with nodes: keeping the processes on each in line with what it has placed there.

#include "base/error.hpp"
#include "scheduler/head/head.hpp"

#include <algorithm>

namespace raylite::scheduler {

Message Head::answer(const wire::Peer& sender, const NodeReport& report) {
  const auto [entry, is_new] = nodes_.try_emplace(report.node.id);
  Node& node = entry->second;
  // A node that was given up may still run what has since been placed elsewhere. It comes back once that has stopped.
  const bool is_clean = report.complete && std::ranges::all_of(report.processes, [](const auto& process) {
                          return process.exit_status.has_value();
                        });
  if (is_new) node.info = {.id = report.node.id, .address = report.node.address, .alive = false};
  if (!node.info.alive && report.node.alive && is_clean) admit(node, report.node);
  if (node.peer.empty()) queue_may_move_ = true;
  node.peer = sender;
  node.last_heard = now_;
  if (report.load) node.load = report.load;

  std::set<std::string_view> reported;
  for (const ProcessReport& process : report.processes) {
    reported.insert(process.id);
    take_report(node, process);
  }
  if (report.node.is_leaving && !node.info.is_leaving) begin_leaving(node);
  if (!report.node.alive) lose_node(node, "left the cluster");
  if (!report.complete) return welcome_;
  for (const auto& [id, process] : node.processes) {
    if (process.stopping) {
      orders_[node.info.id].stop.push_back(id);
    } else if (!reported.contains(id)) {
      orders_[node.info.id].start.push_back(process.launch);
    }
  }
  return welcome_;
}

void Head::admit(Node& node, const NodeInfo& info) {
  for (auto other = nodes_.begin(); info.beside_head && other != nodes_.end(); ++other) {
    if (other->second.info.alive && other->second.info.beside_head) lose_node(other->second, "was replaced");
  }
  node.info = info;
  node.info.free = info.capacity;
  changed_nodes_.insert(info.id);
  queue_may_move_ = true;
}

void Head::begin_leaving(Node& node) {
  node.info.is_leaving = true;
  changed_nodes_.insert(node.info.id);
  for (const auto& [id, process] : node.processes) {
    if (!process.launch.actor) continue;
    Actor& actor = actors_.at(process.launch.actor->id);
    actor.info.is_leaving = true;
    publish(actor);
  }
}

void Head::take_report(Node& node, const ProcessReport& report) {
  const auto process = node.processes.find(report.id);
  const bool is_wanted = process != node.processes.end();
  if (report.exit_status) {
    orders_[node.info.id].forget.push_back(report.id);
    if (is_wanted && report.was_stopped && !process->second.launch.actor)
      jobs_.at(process->second.launch.job).cancelled = true;
    if (is_wanted) end_process(node, report.id, *report.exit_status, report.reason);
  } else if (!is_wanted) {
    orders_[node.info.id].stop.push_back(report.id);
  } else if (const auto& launched = process->second.launch.actor; launched && report.addresses) {
    Actor& actor = actors_.at(launched->id);
    if (actor.info.state != ActorState::starting) return;
    actor.info.state = ActorState::running;
    actor.info.pid = report.pid;
    actor.info.addresses = *report.addresses;
    publish(actor);
  }
}

Message Head::answer(const wire::Peer&, const ReleaseObject& request) {
  if (!request.name.empty()) drop_everywhere(request.name);
  return Done{};
}

void Head::drop_everywhere(const std::string& name) {
  for (const auto& [id, node] : nodes_) {
    if (node.info.alive) orders_[id].drop.push_back(name);
  }
}

void Head::start_process(Node& node, Launch launch) {
  node.info.free -= launch.resources;
  node.processes[launch.id] = {launch};
  orders_[node.info.id].start.push_back(std::move(launch));
}

void Head::stop_process(const std::string& node, const std::string& id) {
  nodes_.at(node).processes.at(id).stopping = true;
  orders_[node].stop.push_back(id);
}

void Head::end_process(Node& node, const std::string& id, int exit_status, const std::string& reason) {
  const Launch launch = std::move(node.processes.extract(id).mapped().launch);
  node.info.free += launch.resources;
  queue_may_move_ = true;
  if (launch.actor) {
    lose_process(actors_.at(launch.actor->id), fmt::format("its process on node {} {}", node.info.id, reason));
  } else {
    lose_driver(jobs_.at(launch.job), exit_status, reason, node.info.alive && !node.info.is_leaving);
  }
}

void Head::lose_node(Node& node, std::string_view reason) {
  node.info.alive = false;
  changed_nodes_.insert(node.info.id);
  while (!node.processes.empty()) {
    const std::string id = node.processes.begin()->first;
    end_process(node, id, exit_failed, fmt::format("was lost when the node at {} {}", node.info.address, reason));
  }
}

}  // namespace raylite::scheduler
