#pragma once

#include <span>

#include "models/replica.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

/// Noise images and labels for a model.
struct Noise {
  Noise(const Shape& shape, int classes, size_t count, Random& random);

  std::vector<uint8_t> pixels;
  std::vector<int32_t> labels;
  std::vector<uint32_t> indices;
};

/// Biases of exactly zero would leave ReLU's gradient to rounding. Returns the new weights.
std::vector<Tensor> shift_biases(Replica& replica, Random& random, float mean = 0);

/// Three classes, and the layers that `reference_loss` has, with sizes on both sides of each kernel's thresholds.
Model random_model(Random& random, bool with_dropout);

/// Three classes, with branches, frozen layers, regularizers, and the layers that `random_model` lacks.
Model random_network(Random& random, Activation activation, bool with_batch_statistics = true);

/// The mean loss, by the plainest loops and in double precision. It ignores dropout.
double reference_loss(const Model& model, const std::vector<std::vector<double>>& weights, const Noise& noise);

}  // namespace raylite::test
