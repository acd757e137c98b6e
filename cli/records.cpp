#include "cli/records.hpp"

namespace raylite::cli {

using scheduler::ActorInfo;
using scheduler::NodeInfo;

Json to_json(const NodeInfo& node) {
  return {{"id", node.id},
          {"host", wire::host_of(node.address)},
          {"pid", node.pid},
          {"cpus", node.capacity.cpus},
          {"gpus", node.capacity.gpus},
          {"free_cpus", node.free.cpus},
          {"free_gpus", node.free.gpus},
          {"resources", node.capacity.custom},
          {"alive", node.alive}};
}

Json to_json(const ActorInfo& actor) {
  Json object{{"id", actor.id},
              {"class", actor.class_name},
              {"node", actor.node},
              {"pid", actor.pid},
              {"state", name_of(actor.state)},
              {"job", actor.job},
              {"restarts", actor.restarts}};
  if (actor.rank) object["rank"] = *actor.rank;
  if (!actor.name.empty()) object["name"] = actor.name;
  return object;
}

Json to_json(const scheduler::JobInfo& job) {
  Json object{{"id", job.id}, {"state", name_of(job.state)}, {"node", job.node}, {"submitted", job.submitted_at}};
  if (job.state != scheduler::JobState::running) object["exit_status"] = job.exit_status;
  if (!job.reason.empty() || !job.note.empty()) object["note"] = job.reason.empty() ? job.note : job.reason;
  return object;
}

}  // namespace raylite::cli
