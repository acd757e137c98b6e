#pragma once

#include <functional>

#include "scheduler/client/local_node.hpp"

namespace raylite::scheduler {

/// Serves as a node's agent until the head, SIGTERM or SIGINT ends it.
void run_agent(const NodeConfig& config, const std::function<void()>& on_ready);

}  // namespace raylite::scheduler
