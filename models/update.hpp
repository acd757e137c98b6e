#pragma once

#include "models/build.hpp"
#include "models/touched_rows.hpp"

namespace raylite::graph {

/// The ops that turn reduced gradients into new weights, with an optimizer for each group of parameters.
Graph build_update(const ParameterTable& table, std::span<const Optimizer> optimizers, const TouchedRows& touched);

/// The ops that overwrite the touched rows with the values that lie where their gradients would.
Graph build_row_placing(const ParameterTable& table, const TouchedRows& touched);

}  // namespace raylite::graph
