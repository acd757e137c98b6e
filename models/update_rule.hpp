#pragma once

#include <cmath>

#include "models/optimizer.hpp"

/// The scalar formulas of an update, which every back end runs.
namespace raylite::maths {

RAYLITE_EVERYWHERE bool is_finite(float x) { return x - x == 0; }  // NOLINT(misc-redundant-expression)
RAYLITE_EVERYWHERE float clip(float x, float limit) { return x > limit ? limit : (x < -limit ? -limit : x); }

/// What brings a gradient, whose squares add up to `squares`, within `limit`.
RAYLITE_EVERYWHERE float norm_factor(float squares, float limit) { return limit / fmaxf(sqrtf(squares), limit); }

RAYLITE_EVERYWHERE float moving_average(float average, float value, float momentum) {
  return average * momentum + value * (1 - momentum);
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
RAYLITE_EVERYWHERE void begin_update(UpdateState& state, bool was_aborted = false) {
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
  ++state.updates;
}

/// What one update does to every weight alike.
struct Pace {
  float gradient_scale;
  float rate;
  float decay;
};

/// An optimizer's effect on one weight.
class UpdateRule {
 public:
  using Kind = Optimizer::Kind;
  static constexpr int most_slots = 3;

  explicit UpdateRule(const Optimizer& given)
      : kind_(given.kind == Kind::adamw ? Kind::adam : given.kind),
        has_variant_(kind_ == Kind::sgd ? given.nesterov : (kind_ == Kind::adam ? given.amsgrad : given.centered)),
        beta_1_(given.beta_1),
        beta_2_(kind_ == Kind::adam ? given.beta_2 : given.rho.value_or(kind_ == Kind::adadelta ? 0.95 : 0.9)),
        first_rate_(static_cast<float>(1 - beta_1_)),
        second_rate_(static_cast<float>(1 - beta_2_)),
        momentum_(static_cast<float>(given.momentum)),
        epsilon_(static_cast<float>(given.epsilon)),
        weight_decay_(static_cast<float>(given.weight_decay.value_or(given.kind == Kind::adamw ? 0.004 : 0))),
        clip_value_(static_cast<float>(given.clipvalue.value_or(INFINITY))),
        first_slot_(kind_ == Kind::adagrad || kind_ == Kind::ftrl ? static_cast<float>(given.initial_accumulator_value)
                                                                  : 0),
        power_(static_cast<float>(-given.learning_rate_power)),
        l1_(static_cast<float>(given.l1_regularization_strength)),
        l2_(static_cast<float>(given.l2_regularization_strength)),
        shrinkage_(static_cast<float>(given.l2_shrinkage_regularization_strength)),
        beta_(static_cast<float>(given.beta)) {}

  RAYLITE_EVERYWHERE Kind kind() const { return kind_; }

  /// How many numbers it keeps for each weight.
  RAYLITE_EVERYWHERE int slots() const {
    if (kind_ == Kind::sgd) return momentum_ == 0 ? 0 : 1;
    if (kind_ == Kind::adam) return has_variant_ ? 3 : 2;
    if (kind_ == Kind::rmsprop) return has_variant_ ? 3 : (momentum_ == 0 ? 1 : 2);
    return kind_ == Kind::adagrad ? 1 : 2;
  }
  /// What the first starts as. The others start as zero.
  float first_slot() const { return first_slot_; }

  RAYLITE_EVERYWHERE Pace pace(const UpdateState& state, float rate) const {
    const auto t = static_cast<double>(state.updates);
    const double correction = kind_ == Kind::adam ? sqrt(1 - pow(beta_2_, t)) / (1 - pow(beta_1_, t)) : 1;
    return {state.gradient_scale, static_cast<float>(rate * correction), rate * weight_decay_};
  }

  /// Returns the new weight. The caller passes `kind()` and `slots()` back, as constants where it can.
  RAYLITE_EVERYWHERE float apply(Kind kind, int slots, const Pace& pace, float weight, float scaled_gradient,
                                 float (&slot)[most_slots]) const {
    const float g = clip(scaled_gradient * pace.gradient_scale, clip_value_);
    weight -= weight * pace.decay;
    switch (kind) {
      case Kind::sgd:
        slot[0] = slot[0] * momentum_ - g * pace.rate;
        return weight + (has_variant_ ? slot[0] * momentum_ - g * pace.rate : slot[0]);
      case Kind::adam:
      case Kind::adamw:
        slot[0] += (g - slot[0]) * first_rate_;
        slot[1] += (g * g - slot[1]) * second_rate_;
        slot[2] = slots == 3 && slot[2] > slot[1] ? slot[2] : slot[1];
        return weight - slot[0] * pace.rate / (sqrtf(slot[2]) + epsilon_);
      case Kind::rmsprop: {
        slot[0] += (g * g - slot[0]) * second_rate_;
        if (slots == 3) slot[2] += (g - slot[2]) * second_rate_;
        const float variance = slots == 3 ? slot[0] - slot[2] * slot[2] : slot[0];
        slot[1] = slot[1] * momentum_ + g * pace.rate / sqrtf(variance + epsilon_);
        return weight - slot[1];
      }
      case Kind::adagrad: slot[0] += g * g; return weight - g * pace.rate / sqrtf(slot[0] + epsilon_);
      case Kind::adadelta: {
        slot[0] += (g * g - slot[0]) * second_rate_;
        const float change = g * sqrtf(slot[1] + epsilon_) / sqrtf(slot[0] + epsilon_);
        slot[1] += (change * change - slot[1]) * second_rate_;
        return weight - change * pace.rate;
      }
      case Kind::ftrl: return follow_the_leader(pace.rate, weight, g, slot[0], slot[1]);
    }
    return weight;
  }

 private:
  RAYLITE_EVERYWHERE float root(float x) const { return power_ == 0.5F ? sqrtf(x) : powf(x, power_); }

  RAYLITE_EVERYWHERE float follow_the_leader(float rate, float weight, float g, float& squares, float& linear) const {
    if (rate == 0) return weight;  // As at the start of a warm-up. Keras divides by it.
    const float before = root(squares);
    squares += g * g;
    const float after = root(squares);
    linear += g + 2 * shrinkage_ * weight - (after - before) / rate * weight;
    const float quadratic = (after + beta_) / rate + 2 * l2_;
    return quadratic > 0 ? (clip(linear, l1_) - linear) / quadratic : weight;
  }

  Kind kind_;
  bool has_variant_;  ///< Nesterov, AMSGrad or centred.
  double beta_1_, beta_2_;
  float first_rate_, second_rate_, momentum_, epsilon_, weight_decay_, clip_value_, first_slot_;
  float power_, l1_, l2_, shrinkage_, beta_;
};

}  // namespace raylite::maths
