#pragma once

#include "models/graph.hpp"

namespace raylite::graph {

/// Appends to a forward graph the ops that give the loss's gradient for every weight.
void differentiate(Graph& graph);

}  // namespace raylite::graph
