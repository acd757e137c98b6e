// What the head hands over for safe keeping, and how it carries on from that.

#include "scheduler/head/head.hpp"

namespace raylite::scheduler {

Durable Head::take_changes() {
  Durable changes;
  for (const std::string& id : std::exchange(changed_nodes_, {})) changes.nodes[id] = nodes_.at(id).info;
  for (const std::string& id : std::exchange(changed_jobs_, {})) {
    const auto job = jobs_.find(id);
    changes.jobs[id] = job == jobs_.end() ? std::nullopt : std::optional<DurableJob>(job->second);
  }
  for (const std::string& id : std::exchange(changed_actors_, {})) {
    const auto actor = actors_.find(id);
    const bool is_live = actor != actors_.end() && actor->second.info.state != ActorState::ended;
    changes.actors[id] = is_live ? std::optional<DurableActor>(actor->second) : std::nullopt;
  }
  return changes;
}

/// Nodes and attached drivers get a heartbeat's deadline to find the head again.
void Head::restore(const Durable& stored) {
  for (const auto& [id, info] : stored.nodes) {
    Node& node = nodes_[id] = {info.value()};
    node.info.free = node.info.capacity;
  }
  const auto adopt = [&](const std::string& node_id, Launch launch, bool stopping) {
    Node& node = nodes_.at(node_id);
    node.info.free -= launch.resources;
    const std::string id = launch.id;
    node.processes[id] = {std::move(launch), stopping};
  };
  for (const auto& [id, record] : stored.jobs) {
    const Job& job = jobs_[id] = {record.value()};
    if (job.info.state != JobState::running) ended_jobs_.push_back(id);
    if (job.driver && !job.driver_ended) adopt(job.info.node, *job.driver, job.cancelled);
  }
  std::map<std::string, std::vector<std::string>> gangs;
  for (const auto& [id, record] : stored.actors) {
    const Actor& actor = actors_[id] = {record.value()};
    if (!actor.spec.detached) jobs_.at(actor.info.job).actors.insert(id);
    if (!actor.info.name.empty() && actor.killed_by.empty()) actor_names_[actor.info.name] = id;
    if (actor.info.state == ActorState::waiting) {
      gangs[actor.gang].push_back(id);
    } else {
      adopt(actor.info.node, launch_of(actor), !actor.killed_by.empty());
    }
  }
  for (auto& [name, gang] : gangs) enqueue(std::move(gang));
}

}  // namespace raylite::scheduler
