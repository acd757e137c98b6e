#pragma once

#include "models/initializer.hpp"

namespace raylite::graph {

/// The flat buffer of weights has these parts, in this order. That of the gradients has the first two.
enum class Role : uint8_t {
  trained,
  averaged,  ///< A moving statistic. Its place among the gradients holds the step's own value.
  table,     ///< Of embeddings. Only the rows that a step touches have a gradient, which lies apart.
  frozen,
};

struct Parameter {
  std::string name;
  Shape shape;
  Role role = Role::trained;
  Initializer initializer;
  double momentum = 0;  ///< If it is averaged.
  size_t offset = 0;
  int feature = -1;    ///< Whose ids index it, if it is a table.
  uint32_t group = 0;  ///< Which optimizer it has.

  /// With the gap that aligns the next.
  size_t padded_size() const;
};

struct ParameterTable {
  std::vector<Parameter> parameters;  ///< In the order of their layers.
  size_t trained_size = 0;
  size_t reduced_size = 0;   ///< The trained and the averaged.
  size_t changing_size = 0;  ///< All but the frozen. Each slot of the optimizers is this long.
  size_t flat_size = 0;

  /// Sets the offsets and the sizes.
  void lay_out();

  size_t count() const;
  size_t count(Role role) const;
  std::vector<Parameter> with(Role role) const;
};

/// Pairs each parameter with its tensor, apart from those of the `fresh` layer. One that is missing, left over,
/// misshapen or not finite is an error.
std::vector<std::pair<const Parameter*, const Tensor*>> match(const std::vector<Parameter>& parameters,
                                                              const std::vector<Tensor>& tensors,
                                                              std::string_view fresh);

}  // namespace raylite::graph
