#include <fmt/chrono.h>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/records.hpp"

namespace raylite::cli {
namespace {

using scheduler::ActorInfo;
using scheduler::NodeInfo;
using Rows = std::vector<std::vector<std::string>>;

void print_nodes(const std::vector<NodeInfo>& nodes) {
  Rows rows{{"NODE", "HOST", "PID", "CORES FREE", "GPUS FREE", "STATE"}};
  for (const NodeInfo& node : nodes) {
    rows.push_back({node.id, wire::host_of(node.address), std::to_string(node.pid),
                    fmt::format("{}/{}", node.free.cpus, node.capacity.cpus),
                    fmt::format("{}/{}", node.free.gpus, node.capacity.gpus), node.alive ? "alive" : "gone"});
  }
  print_table(rows);
}

void print_actors(const std::vector<ActorInfo>& actors) {
  if (actors.empty()) return print_line("No actors.");
  Rows rows{{"ACTOR", "CLASS", "JOB", "RANK", "NODE", "PID", "STATE"}};
  for (const ActorInfo& actor : actors) {
    rows.push_back({actor.name.empty() ? actor.id : actor.name, actor.class_name, actor.job,
                    actor.rank ? std::to_string(*actor.rank) : "", actor.node,
                    actor.pid == 0 ? "" : std::to_string(actor.pid), std::string(name_of(actor.state))});
  }
  print_table(rows);
}

}  // namespace

int status(const Common& common) {
  Connection cluster(common.cluster);
  const auto status = cluster.status();
  std::vector<std::string> notes;
  for (const auto& job : status.jobs) {
    if (job.state == scheduler::JobState::running && !job.note.empty())
      notes.push_back(fmt::format("{}: {}", job.id, job.note));
  }
  if (common.json) {
    print_json({{"address", cluster.access.head_address},
                {"head_pid", status.head_pid},
                {"nodes", to_json(status.nodes)},
                {"actors", to_json(status.actors)},
                {"notes", notes}});
    return 0;
  }
  print_line(fmt::format("The head is at {}.\n", cluster.access.head_address));
  print_nodes(status.nodes);
  print_line("");
  print_actors(status.actors);
  for (const std::string& note : notes) print_line(note);
  return 0;
}

int jobs(const Common& common) {
  const auto jobs = Connection(common.cluster).status().jobs;
  Rows rows{{"JOB", "STATE", "SUBMITTED", "NODE", ""}};
  for (const auto& job : jobs) {
    const auto seconds = static_cast<std::time_t>(job.submitted_at);
    std::tm submitted{};
    localtime_r(&seconds, &submitted);
    rows.push_back({job.id, std::string(name_of(job.state)), fmt::format("{:%F %T}", submitted), job.node,
                    job.reason.empty() ? job.note : job.reason});
  }
  if (common.json) {
    print_json(to_json(jobs));
  } else if (jobs.empty()) {
    print_line("No jobs.");
  } else {
    print_table(rows);
  }
  return 0;
}

}  // namespace raylite::cli
