#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "scheduler/client/job_follower.hpp"

namespace raylite::cli {

using scheduler::JobFollower;
using scheduler::JobState;

int logs(const Common& common, const std::string& job, bool follow) {
  Connection cluster(common.cluster);
  Progress progress(common.json ? Progress::Style::json : Progress::Style::transcript);
  JobFollower follower(cluster.network, cluster.access.head_address, job, std::bind_front(&Progress::show, &progress));
  follow ? static_cast<void>(follower.follow(-1)) : follower.catch_up();
  if (!follower.job().reason.empty()) progress.show_message("error: " + follower.job().reason);
  return 0;
}

int cancel(const Common& common, const std::string& job) {
  Connection cluster(common.cluster);
  JobFollower follower(cluster.network, cluster.access.head_address, job, [](auto&&...) {});
  const bool was_running = follower.job().state == JobState::running;
  if (was_running) {
    follower.cancel_job();
    follower.follow(-1);
  }
  const std::string_view state = name_of(follower.job().state);
  common.json ? print_json({{"job", job}, {"state", state}})
              : print_line(fmt::format("{} {}: {}.", job, was_running ? "has ended" : "had already ended", state));
  return 0;
}

}  // namespace raylite::cli
