#pragma once

#include "models/graph.hpp"
#include "models/parameters.hpp"

namespace raylite::graph {

/// The loss and the accuracy follow the gradients, so that one reduction serves all.
inline constexpr size_t score_count = 2;

struct BuildOptions {
  int rows = 1;
  bool training = false;
  Preprocess preprocess = Preprocess::none();
  uint64_t seed = 0;
  std::optional<Loss> loss;   ///< By default, binary for a lone output.
  std::vector<int> id_slots;  ///< How many of a sample's ids belong to each feature.
};

/// What a model's last layer gives.
struct Outputs {
  int count = 0;
  Activation activation = Activation::linear;  ///< Or the softmax or sigmoid that the graph leaves to the loss.

  int classes() const { return std::max(count, 2); }
};

struct Built {
  Graph forward;
  ParameterTable table;
  Outputs outputs;
  std::map<std::string, Shape> shapes;  ///< Of each layer's output.
};

/// A layer that does not fit its input is a UsageError that names it.
Built build(const Model& model, const BuildOptions& options = {});

}  // namespace raylite::graph
