#pragma once

#include <Random123/threefry.h>

#include <cmath>
#include <cstdint>

#include "models/curve.hpp"
#include "models/model.hpp"

/// The scalar formulas of a pass, which every back end runs.
namespace raylite::maths {

RAYLITE_EVERYWHERE float relu(float x) { return x < 0 ? 0 : x; }
RAYLITE_EVERYWHERE float relu_gradient(float output, float gradient) { return output > 0 ? gradient : 0; }

/// 128 bits that depend on nothing but the arguments, so any worker can make any part of any stream.
RAYLITE_EVERYWHERE threefry4x32_ctr_t random_bits(uint64_t seed, uint32_t stream, uint64_t item, uint32_t block) {
  constexpr unsigned rounds = 12;  // The fewest that pass BigCrush.
  const threefry4x32_ctr_t counter{{block, stream, static_cast<uint32_t>(item), static_cast<uint32_t>(item >> 32)}};
  const threefry4x32_key_t key{{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), 0, 0}};
  return threefry4x32_R(rounds, counter, key);
}

/// Each element takes 16 random bits, low half first.
struct DropoutRule {
  static constexpr int elements_per_block = 8;

  uint64_t seed;
  uint32_t stream;
  float rate;

  RAYLITE_EVERYWHERE threefry4x32_ctr_t bits(uint64_t sample, uint32_t block) const {
    return random_bits(seed, stream, sample, block);
  }
  RAYLITE_EVERYWHERE float apply(float x, uint16_t draw) const {
    const float scale = 1 / (1 - rate);
    return x * (draw >= static_cast<uint16_t>(rate * 65536) ? scale : 0);
  }
};

struct RowScore {
  float loss;
  bool is_correct;
};

/// The class that a sample's outputs speak for.
template <class Real>
RAYLITE_EVERYWHERE int choice(const Real* logits, int outputs) {
  if (outputs == 1) return static_cast<float>(logits[0]) > 0 ? 1 : 0;
  int best = 0;
  for (int c = 1; c < outputs; ++c) best = static_cast<float>(logits[c]) > static_cast<float>(logits[best]) ? c : best;
  return best;
}

/// Softmax cross-entropy of one sample. With `gradient`, also writes the loss's gradient times `weight`.
template <class Real>
RAYLITE_EVERYWHERE RowScore cross_entropy(const Real* logits, int classes, int label, float weight, Real* gradient) {
  const int best = choice(logits, classes);
  const auto top = static_cast<float>(logits[best]);
  float sum = 0;
  for (int c = 0; c < classes; ++c) sum += expf(static_cast<float>(logits[c]) - top);
  for (int c = 0; gradient != nullptr && c < classes; ++c) {
    const float probability = expf(static_cast<float>(logits[c]) - top) / sum;
    gradient[c] = static_cast<Real>(weight * (c == label ? probability - 1 : probability));
  }
  return {logf(sum) + (top - static_cast<float>(logits[label])), best == label};
}

/// The same with a sigmoid for each output. A lone output stands for the label 1.
template <class Real>
RAYLITE_EVERYWHERE RowScore binary_cross_entropy(const Real* logits, int outputs, int label, float weight,
                                                 Real* gradient) {
  const float share = 1 / static_cast<float>(outputs);
  float loss = 0;
  for (int c = 0; c < outputs; ++c) {
    const auto logit = static_cast<float>(logits[c]);
    const float target = (outputs == 1 ? label == 1 : label == c) ? 1 : 0;
    loss += Curve::softplus(target == 1 ? -logit : logit);
    if (gradient != nullptr) gradient[c] = static_cast<Real>(weight * share * (Curve::sigmoid(logit) - target));
  }
  return {loss * share, choice(logits, outputs) == label};
}

template <class Real>
RAYLITE_EVERYWHERE RowScore score(Loss loss, const Real* logits, int outputs, int label, float weight, Real* gradient) {
  return loss == Loss::binary_crossentropy ? binary_cross_entropy(logits, outputs, label, weight, gradient)
                                           : cross_entropy(logits, outputs, label, weight, gradient);
}

/// l1 × |w| + l2 × w²
struct Penalty {
  float l1;
  float l2;

  RAYLITE_EVERYWHERE float of(float w) const { return l1 * fabsf(w) + l2 * w * w; }
  RAYLITE_EVERYWHERE float slope(float w) const { return (w > 0 ? l1 : 0) - (w < 0 ? l1 : 0) + 2 * l2 * w; }
};

}  // namespace raylite::maths
