#pragma once

#include <functional>

#include "scheduler/client/local_node.hpp"

namespace raylite::scheduler {

/// Serves as the head until SIGTERM or SIGINT has stopped the cluster.
void run_head(const NodeConfig& config, const std::function<void()>& on_ready);

}  // namespace raylite::scheduler
