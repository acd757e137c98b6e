#pragma once

#include "models/graph.hpp"

/// Changes to a graph that keep its results and save work. Back ends pick the ones that suit them.
namespace raylite::graph {

/// ReLU6 and its like become epilogues, as ReLU is. Apply this before differentiating.
void relu_with_ceiling(Graph& graph);

/// A bias and ReLU keep the order of a channel's values, so they can follow a max-pool and touch fewer. Apply this
/// before differentiating. It also leaves the pool next to the convolution, for `sparse_gradient_behind_pool`.
void pool_before_activating(Graph& graph);

/// An op applies the bias and ReLU that follow it.
template <class Producer>
void activate_in_epilogue(Graph& graph);

/// A max-pool passes its gradient to one cell of each window, so the convolution before it need visit only those.
void sparse_gradient_behind_pool(Graph& graph);

/// Moving statistics do not depend on the samples. With their tables filled first, no op waits for a whole pass.
void calibrate_first(Graph& graph);

/// Embeddings take their gradient from where it lies in that of a concatenation.
void embed_gradient_in_place(Graph& graph);

/// Where a dense layer's input is zero because of ReLU or dropout, they will drop its gradient.
void ignore_gradient_of_zeros(Graph& graph);

/// The backward pass loads the samples again, so that they need not be kept as floats in between. Nor need the output
/// of a first convolution with small patches, which is quicker to compute again than to fetch from memory.
void reload_samples(Graph& graph);

}  // namespace raylite::graph
