#pragma once

#include <functional>

#include "base/files.hpp"
#include "scheduler/client/channel.hpp"

namespace raylite::scheduler {

/// Reads a job's log from its start, and on as it grows.
class JobFollower {
 public:
  using LineSink = std::function<void(Stream stream, std::string_view line)>;

  JobFollower(wire::Network& network, const std::string& head_address, const std::string& job, LineSink sink);

  const JobInfo& job() const { return job_; }

  /// Passes on all that has been written so far.
  void catch_up();

  /// Passes on lines as they come, until the job has ended, `wakeup_fd` is readable, or `has_seen_enough`. True if the
  /// job has ended. It needs only one of the head and the job's agent.
  bool follow(int wakeup_fd, const std::function<bool()>& has_seen_enough = {});

  void cancel_job();

 private:
  void deliver(const LogLines& read);
  void take_news();

  Channel head_;
  JobInfo job_;
  Channel agent_;
  LineSink sink_;
  uint64_t offset_ = 0;
  std::optional<uint64_t> awaited_offset_;
  std::optional<int> driver_status_;
  std::optional<std::string> head_failure_;
  std::optional<std::string> agent_failure_;
};

}  // namespace raylite::scheduler
