// The head's dealings with actors: the directory, the queue for placement, and restarts.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "scheduler/head/head.hpp"
#include "scheduler/head/placement.hpp"

namespace raylite::scheduler {
namespace {

std::string process_id(const ActorInfo& actor) { return fmt::format("{}.{}", actor.id, actor.restarts); }

bool is_eligible(const NodeInfo& node, const ActorSpec& spec) {
  return node.alive && !node.is_leaving && (spec.node.empty() || spec.node == node.id);
}

bool has_negative(const Resources& resources) {
  return resources.cpus < 0 || resources.gpus < 0 ||
         std::ranges::any_of(resources.custom, [](const auto& entry) { return entry.second < 0; });
}

}  // namespace

Message Head::answer(const wire::Peer&, const Spawn& request) {
  const ActorSpec& spec = request.spec;
  const auto count = static_cast<int>(request.ids.size());
  if (count > 0 && actors_.contains(request.ids[0])) return Done{};  // Its answer was lost.
  Job& job = job_named(spec.job);
  if (job.driver_ended && !spec.detached) throw Error("the job {} has ended", spec.job);
  if (has_negative(spec.resources)) throw Error("an actor cannot hold {}", spec.resources.describe());
  if (!spec.name.empty() && (count > 1 || actor_names_.contains(spec.name))) {
    throw Error("two actors cannot both be named '{}'", spec.name);
  }
  if (const auto reason = why_infeasible(spec, count); reason && spec.wait_seconds <= 0) throw Error("{}", *reason);

  for (int index = 0; const std::string& id : request.ids) {
    const auto rank = request.first_rank ? std::optional(*request.first_rank + index++) : std::nullopt;
    actors_.emplace(id, Actor{{{id, spec.job, spec.class_name, spec.name, rank}, spec, job.info, request.ids[0]}});
    changed_actors_.insert(id);
    if (!spec.detached) job.actors.insert(id);
    if (!spec.name.empty()) actor_names_[spec.name] = id;
  }
  if (count > 0) enqueue(request.ids);
  return Done{};
}

Message Head::answer(const wire::Peer& sender, const WatchActor& request) {
  const auto actor = actors_.find(request.id);
  if (actor == actors_.end()) {
    notify({sender}, ActorInfo{.id = request.id, .state = ActorState::ended, .reason = "the cluster does not know it"});
  } else {
    actor->second.watchers.insert(sender);
    notify({sender}, actor->second.info);
  }
  return Done{};
}

Message Head::answer(const wire::Peer&, const FindActor& request) const {
  if (const auto named = actor_names_.find(request.name); named != actor_names_.end()) {
    return actors_.at(named->second).info;
  }
  throw Error("no actor is named '{}'; {}", request.name, suggest(request.name, keys_of(actor_names_)));
}

Message Head::answer(const wire::Peer&, const KillActor& request) {
  if (const auto actor = actors_.find(request.id); actor != actors_.end()) kill(actor->second, "it was killed");
  return Done{};
}

std::optional<std::string> Head::why_infeasible(const ActorSpec& spec, int count) const {
  int room = 0;
  int node_count = 0;
  Resources total;
  for (const auto& [id, node] : nodes_) {
    if (!is_eligible(node.info, spec)) continue;
    room += node.info.capacity.room_for(spec.resources, count);
    total += node.info.capacity;
    ++node_count;
    if (room >= count) return std::nullopt;
  }
  if (node_count == 0 && !spec.node.empty()) return fmt::format("there is no live node '{}'", spec.node);
  return fmt::format("the cluster cannot hold {} with {}{}: it has {} with {} in all, enough for {}",
                     counted(count, "worker"), spec.resources.describe(), count == 1 ? "" : " each",
                     counted(node_count, "node"), total.describe(), room);
}

Message Head::answer(const wire::Peer&, const SetRanks& request) {
  for (int rank = 0; const std::string& id : request.actors) {
    if (const auto actor = actors_.find(id); actor != actors_.end()) {
      actor->second.info.rank = rank;
      changed_actors_.insert(id);
    }
    ++rank;
  }
  return Done{};
}

void Head::publish(Actor& actor) {
  changed_actors_.insert(actor.info.id);
  notify(actor.watchers, actor.info);
}

Launch Head::launch_of(const Actor& actor) {
  const ActorSpec& spec = actor.spec;
  return {process_id(actor.info), spec.job,  actor.job.agent_address, spec.program, spec.constructor_arguments,
          spec.resources,         actor.info};
}

void Head::enqueue(std::vector<std::string> actors) {
  std::ranges::stable_sort(actors, {}, [&](const std::string& id) { return actors_.at(id).info.rank; });
  const std::chrono::duration<double> patience(std::min(actors_.at(actors[0]).spec.wait_seconds, 1e9));
  queue_.push_back({std::move(actors), now_ + std::chrono::duration_cast<Millis>(patience)});
  unexamined_gangs_ += 1;
}

/// Goes on from where the last search ended, so a placement's cost does not grow with the cluster.
std::vector<Head::Node*> Head::choose_nodes(const Actor& first, int count) {
  const ActorSpec& spec = first.spec;
  const bool packs = spec.placement == Placement::pack;
  std::vector<Node*> seen;
  std::vector<Candidate> candidates;
  const auto is_enough_with = [&](Node& node) {
    const int room =
        is_eligible(node.info, spec) && !node.peer.empty() ? node.info.free.room_for(spec.resources, count) : 0;
    if (room == 0) return false;
    seen.push_back(&node);
    candidates.push_back({room, node.processes.size(), node.info.id == first.job.node});
    return packs ? room == count : std::ssize(seen) == count;
  };
  const auto preferred = nodes_.find(!spec.node.empty() ? spec.node : packs ? first.job.node : "");
  bool is_enough = preferred != nodes_.end() && (is_enough_with(preferred->second) || !spec.node.empty());
  auto node = nodes_.lower_bound(next_node_);
  for (size_t visited = 0; !is_enough && visited < nodes_.size(); ++visited, ++node) {
    if (node == nodes_.end()) node = nodes_.begin();
    is_enough = node != preferred && is_enough_with(node->second);
    if (is_enough) next_node_ = packs ? node->first : node->first + '\0';
  }
  std::vector<Node*> chosen;
  for (const size_t index : place(candidates, count, spec.placement)) chosen.push_back(seen[index]);
  return chosen;
}

/// True when the gang leaves the queue, placed or not.
bool Head::try_to_place(Gang& gang) {
  std::erase_if(gang.actors, [&](const std::string& id) {
    const auto actor = actors_.find(id);
    return actor == actors_.end() || actor->second.info.state == ActorState::ended;
  });
  if (gang.actors.empty()) return true;
  const Actor& first = actors_.at(gang.actors.front());
  const ActorSpec& spec = first.spec;
  const auto count = static_cast<int>(gang.actors.size());

  const std::vector<Node*> chosen = choose_nodes(first, count);
  if (chosen.empty()) {
    const auto reason = now_ >= gang.deadline ? why_infeasible(spec, count) : std::nullopt;
    if (!reason) return false;
    for (const std::string& id : gang.actors) end(actors_.at(id), *reason);
    return true;
  }

  for (int index = 0; index < count; ++index) {
    Actor& actor = actors_.at(gang.actors[index]);
    Node& node = *chosen[index];
    actor.info.state = ActorState::starting;
    actor.info.node = node.info.id;
    start_process(node, launch_of(actor));
    publish(actor);
  }
  return true;
}

void Head::kill(Actor& actor, const std::string& reason) {
  if (actor.info.state == ActorState::ended || !actor.killed_by.empty()) return;
  actor.killed_by = reason;
  changed_actors_.insert(actor.info.id);
  actor_names_.erase(actor.info.name);
  if (actor.info.state == ActorState::waiting) {
    end(actor, reason);
  } else {
    stop_process(actor.info.node, process_id(actor.info));
  }
}

void Head::lose_process(Actor& actor, const std::string& reason) {
  if (!actor.killed_by.empty()) return end(actor, actor.killed_by);
  if (actor.info.restarts >= actor.spec.max_restarts) return end(actor, reason);
  ++actor.info.restarts;
  actor.info.state = ActorState::waiting;
  actor.info.node.clear();
  actor.info.pid = 0;
  actor.info.is_leaving = false;
  actor.gang = actor.info.id;
  actor.info.reason = reason;
  publish(actor);
  enqueue({actor.info.id});
}

void Head::end(Actor& actor, std::string reason) {
  if (actor.killed_by.empty()) actor_names_.erase(actor.info.name);
  actor.info.state = ActorState::ended;
  actor.info.reason = std::move(reason);
  publish(actor);
  actor.watchers.clear();
  ended_actors_.push_back(actor.info.id);
  if (std::exchange(actor.spec, {}).detached) return drop_objects_if_unused(actor.info.job);
  Job& job = jobs_.at(actor.info.job);
  job.actors.erase(actor.info.id);
  end_job_if_empty(job);
}

}  // namespace raylite::scheduler
