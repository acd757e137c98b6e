#pragma once

#include "actors/cluster.hpp"

namespace raylite::actors {

/// Constructs the launch's actor and serves its calls until the agent kills this process.
[[noreturn]] void serve_actor(Cluster& cluster, const scheduler::Launch& launch);

}  // namespace raylite::actors
