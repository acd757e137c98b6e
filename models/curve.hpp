#pragma once

#include <cmath>

#include "models/layers.hpp"
#include "models/optimizer.hpp"

namespace raylite::maths {

/// A function that is applied to each number alone.
struct Curve {
  Activation kind = Activation::linear;
  float slope = 1;  ///< Of `linear`, and of `leaky_relu` below `knee`.
  float offset = 0;
  float knee = 0;
  float ceiling = INFINITY;

  struct Point {
    float value;
    float slope;
  };

  /// The caller passes `kind` back, as a constant where it can.
  RAYLITE_EVERYWHERE Point at(Activation which, float x) const {
    switch (which) {
      case Activation::linear: return {x * slope + offset, slope};
      case Activation::sigmoid: {
        const float y = sigmoid(x);
        return {y, y * (1 - y)};
      }
      case Activation::tanh: {
        const float y = tanhf(x);
        return {y, 1 - y * y};
      }
      case Activation::silu: {
        const float gate = sigmoid(x);
        return {x * gate, gate * (1 + x * (1 - gate))};
      }
      case Activation::gelu: {
        const float gate = 0.5F + 0.5F * erff(x * 0.70710678F);
        return {x * gate, gate + x * 0.39894228F * expf(-0.5F * x * x)};
      }
      case Activation::elu: return exponential(x, 1, 1);
      case Activation::selu: return exponential(x, 1.05070099F, 1.75809934F);
      case Activation::softplus: return {softplus(x), sigmoid(x)};
      case Activation::softsign: {
        const float shrink = 1 / (1 + fabsf(x));
        return {x * shrink, shrink * shrink};
      }
      case Activation::mish: {
        const float small = expf(-fabsf(x));  // The gate is tanh(softplus(x)).
        const float above = x > 0 ? 1 + 2 * small : small * (small + 2);
        const float gate = above / (above + (x > 0 ? 2 * small * small : 2));
        return {x * gate, gate + x * (1 - gate * gate) * sigmoid(x)};
      }
      case Activation::hard_sigmoid: return hard_sigmoid(x);
      case Activation::hard_silu: {
        const Point gate = hard_sigmoid(x);
        return {x * gate.value, gate.value + x * gate.slope};
      }
      default: {
        const float below = slope * (x - knee);
        return {x > knee ? (x < ceiling ? x : ceiling) : below, x > knee ? (x < ceiling ? 1.0F : 0.0F) : slope};
      }
    }
  }

  RAYLITE_EVERYWHERE static float sigmoid(float x) { return 1 / (1 + expf(-x)); }
  RAYLITE_EVERYWHERE static float softplus(float x) { return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x))); }
  /// With no branch, so that a loop over it becomes vector code.
  RAYLITE_EVERYWHERE static Point exponential(float x, float above, float below) {
    const float negative = 0.5F * x - 0.5F * fabsf(x);
    const float power = expf(negative);
    return {above * (x > 0 ? x : 0) + below * (power - 1), power * (x > 0 ? above : below)};
  }
  RAYLITE_EVERYWHERE static Point hard_sigmoid(float x) {
    const float line = x * (1.0F / 6) + 0.5F;
    return {line < 0 ? 0 : (line > 1 ? 1 : line), fabsf(x) < 3 ? 1.0F / 6 : 0};
  }
};

}  // namespace raylite::maths
