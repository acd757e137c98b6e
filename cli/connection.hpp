#pragma once

#include "cli/allocation.hpp"
#include "scheduler/client/access.hpp"
#include "scheduler/client/channel.hpp"
#include "scheduler/client/local_node.hpp"

namespace raylite::cli {

/// The cluster that was named or runs in this home, or else a private one that ends with this object. A `task` always
/// starts its own, with the other tasks.
class AnyCluster {
 public:
  explicit AnyCluster(const scheduler::ClusterChoice& choice, const std::optional<Task>& task = {}, int wakeup_fd = -1)
      : found_(task ? std::nullopt : find_cluster(scheduler::Home::from_environment(), choice)) {
    if (!found_) private_ = task ? task->lead(wakeup_fd) : std::make_unique<scheduler::PrivateCluster>();
  }

  const scheduler::Access& access() const { return found_ ? *found_ : private_->access(); }

 private:
  std::optional<scheduler::Access> found_;
  std::unique_ptr<scheduler::PrivateCluster> private_;
};

/// A command's line to a cluster's head.
struct Connection {
  explicit Connection(scheduler::Access cluster);
  /// To the cluster that was named, or runs in this home. Having neither is an error.
  explicit Connection(const scheduler::ClusterChoice& choice);

  scheduler::Status status() { return head.ask<scheduler::Status>(scheduler::GetStatus{}); }

  scheduler::Access access;
  wire::Network network;
  scheduler::Channel head;
};

}  // namespace raylite::cli
