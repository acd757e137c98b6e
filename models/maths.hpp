#pragma once

#include <Random123/threefry.h>

#include <cmath>
#include <cstdint>

#include "models/optimizer.hpp"

/// The scalar formulas of training, which every back end runs.
namespace raylite::maths {

RAYLITE_EVERYWHERE float relu(float x) { return x < 0 ? 0 : x; }
RAYLITE_EVERYWHERE float relu_gradient(float output, float gradient) { return output > 0 ? gradient : 0; }

RAYLITE_EVERYWHERE bool is_finite(float x) { return x - x == 0; }  // NOLINT(misc-redundant-expression)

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

/// Softmax cross-entropy of one sample. With `gradient`, also writes the loss's gradient times `weight`.
template <class Real>
RAYLITE_EVERYWHERE RowScore cross_entropy(const Real* logits, int classes, int label, float weight, Real* gradient) {
  int best = 0;
  for (int c = 1; c < classes; ++c) best = static_cast<float>(logits[c]) > static_cast<float>(logits[best]) ? c : best;
  const auto top = static_cast<float>(logits[best]);
  float sum = 0;
  for (int c = 0; c < classes; ++c) sum += expf(static_cast<float>(logits[c]) - top);
  for (int c = 0; gradient != nullptr && c < classes; ++c) {
    const float probability = expf(static_cast<float>(logits[c]) - top) / sum;
    gradient[c] = static_cast<Real>(weight * (c == label ? probability - 1 : probability));
  }
  return {logf(sum) + (top - static_cast<float>(logits[label])), best == label};
}

/// Doubles the scale after a long run of finite steps, and halves it at an overflow. False once that has not helped.
RAYLITE_EVERYWHERE bool adjust_loss_scale(UpdateState& state, bool is_sound) {
  constexpr int steps_before_growing = 2000;
  constexpr int most_overflows = 40;
  state.sound_streak = is_sound ? state.sound_streak + 1 : 0;
  state.overflow_streak = is_sound ? 0 : state.overflow_streak + 1;
  if (!is_sound) state.loss_scale /= 2;
  if (state.sound_streak == steps_before_growing) {
    state.sound_streak = 0;
    if (is_finite(state.loss_scale * 2)) state.loss_scale *= 2;
  }
  return state.overflow_streak < most_overflows;
}

/// Decides whether this step's update is made, and moves the counters. It runs once a step, on the reduced gradients,
/// so all ranks decide alike. A step whose reduction was aborted does not count at all.
RAYLITE_EVERYWHERE void begin_update(UpdateState& state, const Adam& adam, float learning_rate,
                                     bool was_aborted = false) {
  const bool is_sound = state.saw_non_finite == 0;
  state.saw_non_finite = 0;
  state.applies = false;
  if (was_aborted || state.diverged_at != 0) return;
  ++state.steps;
  state.gradient_scale = 1 / state.loss_scale;
  const bool may_go_on = state.scales_loss ? adjust_loss_scale(state, is_sound) : is_sound;
  if (!may_go_on) state.diverged_at = state.steps;
  if (!is_sound) return;
  state.applies = true;
  const auto t = static_cast<double>(++state.updates);
  state.step_size = static_cast<float>(learning_rate * sqrt(1 - pow(adam.beta_2, t)) / (1 - pow(adam.beta_1, t)));
}

struct AdamStep {
  float first_rate, second_rate, epsilon;

  explicit AdamStep(const Adam& adam)
      : first_rate(static_cast<float>(1 - adam.beta_1)),
        second_rate(static_cast<float>(1 - adam.beta_2)),
        epsilon(static_cast<float>(adam.epsilon)) {}

  RAYLITE_EVERYWHERE void operator()(const UpdateState& state, float& weight, float& mean, float& square,
                                     float scaled_gradient) const {
    const float gradient = scaled_gradient * state.gradient_scale;
    mean += (gradient - mean) * first_rate;
    square += (gradient * gradient - square) * second_rate;
    weight -= mean * state.step_size / (sqrtf(square) + epsilon);
  }
};

}  // namespace raylite::maths
