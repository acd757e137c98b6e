#include <algorithm>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_update.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {

bool all_finite_with(std::span<const float> values) {
  uint32_t others = 0;
  for (const float value : values) others |= maths::is_finite(value) ? 0U : 1U;
  return others == 0;
}

double sum_penalties_with(maths::Penalty penalty, std::span<const float> values) {
  constexpr size_t lanes = 32;
  constexpr size_t block = 128 * lanes;
  double total = 0;
  for (; values.size() >= lanes; values = values.subspan(std::min(block, values.size() / lanes * lanes))) {
    float sums[lanes]{};
    for (size_t first = 0; first + lanes <= std::min(block, values.size()); first += lanes) {
      for (size_t lane = 0; lane < lanes; ++lane) sums[lane] += penalty.of(values[first + lane]);
    }
    for (const float sum : sums) total += sum;
  }
  for (const float value : values) total += penalty.of(value);
  return total;
}

/// Tries each kind and number of slots in turn, so that each has a loop of its own.
template <int Case = 0>
void optimize_as(const maths::UpdateRule rule, maths::Pace pace, size_t count, float* __restrict weights,
                 const float* __restrict gradients, float* __restrict first, float* __restrict second,
                 float* __restrict third) {
  using enum Optimizer::Kind;
  constexpr std::pair<Optimizer::Kind, int> cases[]{{sgd, 0},      {sgd, 1},     {adam, 2},    {adam, 3},
                                                    {rmsprop, 1},  {rmsprop, 2}, {rmsprop, 3}, {adagrad, 1},
                                                    {adadelta, 2}, {ftrl, 2}};
  constexpr auto kind = cases[Case].first;
  constexpr int slots = cases[Case].second;
  if constexpr (Case + 1 < std::size(cases)) {
    if (rule.kind() != kind || rule.slots() != slots)
      return optimize_as<Case + 1>(rule, pace, count, weights, gradients, first, second, third);
  }
  for (size_t i = 0; i < count; ++i) {
    float slot[]{slots > 0 ? first[i] : 0, slots > 1 ? second[i] : 0, slots > 2 ? third[i] : 0};
    weights[i] = rule.apply(kind, slots, pace, weights[i], gradients[i], slot);
    if (slots > 0) first[i] = slot[0];
    if (slots > 1) second[i] = slot[1];
    if (slots > 2) third[i] = slot[2];
  }
}

void optimize_with(const maths::UpdateRule& rule, maths::Pace pace, std::span<float> weights, const float* gradients,
                   float* slots, size_t slot_stride) {
  optimize_as(rule, pace, weights.size(), weights.data(), gradients, slots, slots + slot_stride,
              slots + 2 * slot_stride);
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(all_finite_with);
bool all_finite(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(all_finite_with)(values); }

HWY_EXPORT(sum_penalties_with);
double sum_penalties(maths::Penalty penalty, std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(sum_penalties_with)(penalty, values);
}

HWY_EXPORT(optimize_with);
void optimize(const maths::UpdateRule& rule, maths::Pace pace, std::span<float> weights, const float* gradients,
              float* slots, size_t slot_stride) {
  HWY_DYNAMIC_DISPATCH(optimize_with)(rule, pace, weights, gradients, slots, slot_stride);
}

}  // namespace raylite::cpu::simd
#endif
