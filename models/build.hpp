#pragma once

#include "models/graph.hpp"

namespace raylite::graph {

/// One tensor's place in the flat buffers of weights and gradients.
struct Parameter {
  std::string name;
  Shape shape;
  size_t offset = 0;
  float initial_limit = 0;  ///< It starts uniform between minus and plus this.
};

struct ParameterTable {
  std::vector<Parameter> parameters;
  size_t flat_size = 0;  ///< With the gaps that align each tensor.

  size_t count() const;
  std::vector<float> initial_weights(uint64_t seed) const;
};

/// The loss and the accuracy follow the gradients, so that one reduction serves all.
inline constexpr size_t score_count = 2;

struct BuildOptions {
  int rows = 1;
  bool training = false;
  float pixel_scale = 1;
  uint64_t seed = 0;
};

struct Built {
  Graph forward;
  ParameterTable table;
  int classes = 0;
};

/// A layer that does not fit its input is a UsageError that names it.
Built build(const Model& model, const BuildOptions& options = {});

}  // namespace raylite::graph
