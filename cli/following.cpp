#include "cli/following.hpp"

#include "cli/progress.hpp"
#include "scheduler/client/job_follower.hpp"

namespace raylite::cli {
namespace {

using scheduler::JobState;

/// Returns the exit status, after showing why the job failed if its driver could not.
int conclude(const scheduler::JobInfo& ended, std::optional<int> signal, Progress& progress) {
  if (ended.state == JobState::succeeded) return 0;
  if (progress.last_event() != "error") {
    const std::string reason =
        ended.reason.empty() ? fmt::format("its driver exited with status {}", ended.exit_status) : ended.reason;
    const std::string message = ended.state == JobState::cancelled ? ended.id + " was cancelled"
                                                                   : fmt::format("{} failed: {}", ended.id, reason);
    progress.show(scheduler::Stream::results, Event("error").set("message", message).to_json());
  }
  if (signal) return exit_status_for_signal(*signal);
  return progress.stated_exit_status().value_or(ended.reason.empty() ? ended.exit_status : exit_failed);
}

}  // namespace

int follow_to_end(Connection& cluster, const std::string& job, bool in_json, SignalQueue& signals) {
  Progress progress(in_json ? Progress::Style::json : Progress::Style::live);
  scheduler::JobFollower follower(cluster.network, cluster.access.head_address, job,
                                  std::bind_front(&Progress::show, &progress));
  std::optional<int> signal;
  while (!follower.follow(signals.fd())) {
    if (std::exchange(signal, signals.take())) return exit_status_for_signal(*signal);
    progress.show_message("cancelling; interrupt again to stop waiting");
    follower.cancel_job();
  }
  return conclude(follower.job(), signal, progress);
}

}  // namespace raylite::cli
