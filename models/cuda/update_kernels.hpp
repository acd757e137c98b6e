#pragma once

#include "models/cuda/kernels.hpp"

namespace raylite::cuda {

struct Drain {
  float* from;
  float* to;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    to[i] += from[i];
    from[i] = 0;
  }
};

/// Over every `stride`-th value from i. With a `pass`, times its share.
struct SumPenalties {
  maths::Penalty penalty;
  const graph::PassInputs* pass;
  uint32_t count, stride;
  const float* values;
  float* sums;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    float sum = 0;
    for (uint32_t at = i; at < count; at += stride) sum += penalty.of(values[at]);
    sums[i] = pass == nullptr ? sum : sum * pass->share();
  }
};

struct AddPenaltySlope {
  maths::Penalty penalty;
  const graph::PassInputs* pass;
  const UpdateState* state;
  const float* weights;
  float* gradients;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    gradients[i] += pass->share() * state->loss_scale * penalty.slope(weights[i]);
  }
};

struct FindNonFinite {
  const float* gradients;
  UpdateState* state;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (!maths::is_finite(gradients[i])) state->saw_non_finite = 1;  // Racing threads write the same value.
  }
};

struct BeginUpdate {
  const volatile uint32_t* abort_flag;
  UpdateState* state;

  RAYLITE_EVERYWHERE void operator()(uint32_t) const { maths::begin_update(*state, *abort_flag != 0); }
};

struct ClipNorm {
  float limit;
  const UpdateState* state;
  const float* squares;
  float* gradients;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    gradients[i] *= maths::norm_factor(*squares, limit / state->gradient_scale);
  }
};

struct FindPace {
  maths::UpdateRule rule;
  const UpdateState* state;
  const float* learning_rate;
  maths::Pace* pace;

  RAYLITE_EVERYWHERE void operator()(uint32_t) const { *pace = rule.pace(*state, *learning_rate); }
};

struct Optimize {
  maths::UpdateRule rule;
  const UpdateState* state;
  const maths::Pace* pace;
  size_t slot_stride;
  const float* gradients;
  float *weights, *slots;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const { update(i, i); }

  RAYLITE_EVERYWHERE void update(uint32_t i, uint32_t gradient) const {
    if (!state->applies) return;
    float slot[maths::UpdateRule::most_slots];
    for (int k = 0; k < maths::UpdateRule::most_slots; ++k) slot[k] = k < rule.slots() ? slots[k * slot_stride + i] : 0;
    weights[i] = rule.apply(rule.kind(), rule.slots(), *pace, weights[i], gradients[gradient], slot);
    for (int k = 0; k < maths::UpdateRule::most_slots; ++k) {
      if (k < rule.slots()) slots[k * slot_stride + i] = slot[k];
    }
  }
};

struct MoveAverage {
  float momentum;
  const UpdateState* state;
  const float* values;
  float* averages;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (state->applies) averages[i] = maths::moving_average(averages[i], values[i], momentum);
  }
};

}  // namespace raylite::cuda
