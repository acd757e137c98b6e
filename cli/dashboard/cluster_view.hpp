#pragma once

#include "cli/connection.hpp"
#include "cli/dashboard/job_history.hpp"
#include "scheduler/client/job_follower.hpp"

namespace raylite::cli {

/// The cluster as the dashboard shows it. It asks only when asked, so an unread dashboard costs nothing.
class ClusterView {
 public:
  explicit ClusterView(const scheduler::ClusterChoice& choice) : cluster_(choice) { refresh(); }

  const scheduler::Access& access() const { return cluster_.access; }

  /// With the details of that job, or else of the newest.
  Json to_json(const std::string& job);
  std::string to_prometheus();

 private:
  struct Watched {
    JobHistory history;
    std::optional<scheduler::JobFollower> follower;
    bool is_whole = false;
    std::string failure;
    Clock::time_point wanted_at;
  };

  scheduler::Status refresh();
  const Watched& read(const scheduler::JobInfo& job, const scheduler::Status& status);

  Connection cluster_;
  std::map<std::string, Watched> jobs_;
};

}  // namespace raylite::cli
