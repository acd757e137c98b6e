#pragma once

#include "models/graph.hpp"

/// Changes to a graph that keep its results and save work. Back ends pick the ones that suit them.
namespace raylite::graph {

/// A bias and ReLU keep the order of a channel's values, so they can follow a max-pool and touch fewer. Apply this
/// before differentiating. It also leaves the pool next to the convolution, for `sparse_gradient_behind_pool`.
void pool_before_activating(Graph& graph);

/// An op applies the bias and ReLU that follow it.
template <class Producer>
void activate_in_epilogue(Graph& graph);

/// A max-pool passes its gradient to one cell of each window, so the convolution before it need visit only those.
void sparse_gradient_behind_pool(Graph& graph);

/// Embeddings take their gradient from where it lies in that of a concatenation.
void embed_gradient_in_place(Graph& graph);

/// A first convolution's gradient loads the samples again, so that they need not be kept as floats in between.
void reload_samples(Graph& graph);

}  // namespace raylite::graph
