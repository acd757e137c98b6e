#pragma once

#include <cstdint>
#include <span>

#include "models/shape.hpp"

namespace raylite {

/// How a tensor starts. Glorot's, He's and LeCun's initializers all scale a variance by a fan.
struct Initializer {
  enum class Distribution : uint8_t { uniform, truncated_normal, normal, constant };
  enum class Fan : uint8_t { in, out, average, none };

  Distribution distribution = Distribution::constant;
  double mean = 0;
  /// With a fan, the variance times that. Without, half the range or the standard deviation.
  double scale = 0;
  Fan fan = Fan::none;

  static Initializer constant(double value) { return {Distribution::constant, value}; }
  static Initializer glorot_uniform() { return {Distribution::uniform, 0, 1, Fan::average}; }
  static Initializer he_normal() { return {Distribution::truncated_normal, 0, 2, Fan::in}; }

  /// The values depend only on the shape, the seed and the `item`.
  void fill(std::span<float> values, const Shape& shape, uint64_t seed, uint64_t item) const;
};

}  // namespace raylite
