#pragma once

#include "models/build.hpp"

namespace raylite::graph {

/// The ops that take a step's reduced gradients into the weights.
Graph build_update(const ParameterTable& table, const Optimizer& optimizer);

}  // namespace raylite::graph
