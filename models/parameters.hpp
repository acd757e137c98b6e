#pragma once

#include "models/initializer.hpp"

namespace raylite::graph {

/// The flat buffer of weights has these three parts, in this order. That of the gradients has the first two.
enum class Role : uint8_t {
  trained,
  averaged,  ///< A moving statistic. Its place among the gradients holds the step's own value.
  frozen,
};

struct Parameter {
  std::string name;
  Shape shape;
  Role role = Role::trained;
  Initializer initializer;
  double momentum = 0;  ///< If it is averaged.
  size_t offset = 0;

  /// With the gap that aligns the next.
  size_t padded_size() const;
};

struct ParameterTable {
  std::vector<Parameter> parameters;  ///< In the order of their layers.
  size_t trained_size = 0;
  size_t reduced_size = 0;  ///< The trained and the averaged.
  size_t flat_size = 0;

  /// Sets the offsets and the sizes.
  void lay_out();

  size_t count() const;
  size_t count(Role role) const;

  /// Pairs each parameter that lies below `end` with its tensor, apart from those of the `fresh` layer. One that is
  /// missing, left over, misshapen or not finite is an error.
  std::vector<std::pair<const Parameter*, const Tensor*>> match(const std::vector<Tensor>& tensors, size_t end,
                                                                std::string_view fresh) const;
};

}  // namespace raylite::graph
