#include "cli/dashboard/cluster_view.hpp"

#include "cli/dashboard/prometheus.hpp"
#include "cli/records.hpp"

namespace raylite::cli {
namespace {

using scheduler::JobInfo;
using scheduler::JobState;

constexpr Millis time_to_forget = 5min;
/// The newest stay, so that their last values are scraped.
constexpr size_t ended_jobs_in_metrics = 5;

Json describe(const scheduler::Load& load) {
  return {{"busy", load.busy}, {"used_bytes", load.used_bytes}, {"total_bytes", load.total_bytes}};
}

}  // namespace

scheduler::Status ClusterView::refresh() {
  std::erase_if(jobs_, [](const auto& entry) { return Clock::now() - entry.second.wanted_at > time_to_forget; });
  while (cluster_.head.failure()) {  // Those since the last request are over, or will show again.
  }
  return cluster_.status();
}

const ClusterView::Watched& ClusterView::read(const JobInfo& job, const scheduler::Status& status) {
  Watched& watched = jobs_[job.id];
  watched.wanted_at = Clock::now();
  if (watched.is_whole) return watched;
  try {
    if (!status.loads.contains(job.node)) throw Error("node {}, which keeps this job's log, is not there", job.node);
    if (!watched.follower) {
      watched.follower.emplace(cluster_.network, cluster_.access.head_address, job.id,
                               [&watched](auto stream, auto line) { watched.history.take(stream, line); });
    }
    watched.follower->catch_up();
    watched.failure.clear();
    watched.is_whole = job.state != JobState::running;
    if (watched.is_whole) watched.follower.reset();
  } catch (const Error& error) {
    watched.failure = error.what();
  }
  return watched;
}

Json ClusterView::to_json(const std::string& job) {
  const scheduler::Status status = refresh();
  Json view{{"address", cluster_.access.head_address},
            {"nodes", cli::to_json(status.nodes)},
            {"actors", cli::to_json(status.actors)},
            {"jobs", cli::to_json(status.jobs)}};
  for (Json& node : view["nodes"]) {
    const auto load = status.loads.find(node["id"]);
    if (load == status.loads.end()) continue;
    node["load"] = describe(load->second.machine);
    for (const scheduler::Load& gpu : load->second.gpus) node["gpu_loads"].push_back(describe(gpu));
  }
  if (status.jobs.empty()) return view;
  const auto named = std::ranges::find(status.jobs, job, &JobInfo::id);
  const JobInfo& shown = named == status.jobs.end() ? status.jobs.back() : *named;
  const Watched& watched = read(shown, status);
  view["job"] = cli::to_json(shown);
  view["job"].update(watched.history.to_json());
  view["job"]["failure"] = watched.failure;
  return view;
}

std::string ClusterView::to_prometheus() {
  const scheduler::Status status = refresh();
  Metrics metrics;
  metrics.add(status);
  size_t ended = 0;
  for (auto job = status.jobs.rbegin(); job != status.jobs.rend(); ++job) {
    if (job->state == JobState::running || ++ended <= ended_jobs_in_metrics)
      metrics.add(job->id, read(*job, status).history);
  }
  return metrics.to_text();
}

}  // namespace raylite::cli
