#pragma once

#include "models/model.hpp"

namespace raylite {

/// Cheng et al.'s Wide & Deep: a linear model and a stack of Dense layers, whose logits are added.
struct WideDeep {
  /// Of the layers on the linear side.
  static constexpr const char* wide_prefix = "wide_";

  struct Feature {
    std::string name;
    int rows;
    int width;  ///< Of its embedding. With 0 it is on the wide side only.
  };

  int numbers = 0;
  std::vector<Feature> features;
  std::vector<int> hidden;
  double dropout = 0;

  Model model() const;
};

}  // namespace raylite
