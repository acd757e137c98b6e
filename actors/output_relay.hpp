#pragma once

#include <thread>

#include "base/waker.hpp"
#include "scheduler/client/job_follower.hpp"

namespace raylite::actors {

/// Prints what a job's workers print on this process's standard error, for a driver that no agent started.
class OutputRelay {
 public:
  OutputRelay(wire::Network& network, const std::string& head_address, const std::string& job);
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;

  /// Waits a little for the job to end, so that no last words are missed.
  ~OutputRelay();

 private:
  scheduler::JobFollower follower_;
  Waker give_up_;
  Waker has_ended_;
  std::thread thread_;
};

}  // namespace raylite::actors
