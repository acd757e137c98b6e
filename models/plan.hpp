#pragma once

#include "models/graph.hpp"

namespace raylite::graph {

/// Gives each of the arena's values an offset, sharing memory between those that are never alive together.
/// Returns the arena's size in bytes.
size_t plan_arena(Graph& graph, std::span<const Stage> stages);

/// A run of stages, after which the gradients from `first_gradient` on are complete.
struct Segment {
  std::span<const Stage> stages;
  size_t first_gradient = 0;
};

/// Cuts a step wherever at least `bucket_bytes` more of its `gradient_count` gradients are ready to be reduced.
std::vector<Segment> cut_into_buckets(const Graph& graph, std::span<const Stage> stages, size_t gradient_count,
                                      size_t bucket_bytes);

}  // namespace raylite::graph
