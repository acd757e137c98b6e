#pragma once

#include "scheduler/client/access.hpp"
#include "scheduler/client/channel.hpp"

namespace raylite::cli {

/// A command's line to a cluster's head.
struct Connection {
  explicit Connection(scheduler::Access cluster);
  /// To the cluster that was named, or runs in this home. Having neither is an error.
  explicit Connection(const scheduler::ClusterChoice& choice);

  scheduler::Access access;
  wire::Network network;
  scheduler::Channel head;
};

}  // namespace raylite::cli
