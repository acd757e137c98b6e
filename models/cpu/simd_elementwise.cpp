// Loops over the shared scalar formulas are left for the compiler to vectorize, once for each instruction set.

#include <algorithm>
#include <cstring>

#include "models/cpu/simd.hpp"
#include "models/maths.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

void max_of_taps_with(const float* input, std::span<const Tap> taps, size_t width, Epilogue epilogue, float* largest,
                      uint8_t* winners) {
  for_each_strip<1>(width, [=](auto tag, auto, size_t channel) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> whole;
    const hn::Rebind<uint8_t, decltype(tag)> bytes;
    auto best = hn::LoadU(tag, input + taps[0].offset + channel);
    auto winner = hn::Set(whole, taps[0].cell);
    for (const Tap& tap : taps.subspan(1)) {
      const auto value = hn::LoadU(tag, input + tap.offset + channel);
      const auto wins = hn::Gt(value, best);
      best = hn::IfThenElse(wins, value, best);
      winner = hn::IfThenElse(hn::RebindMask(whole, wins), hn::Set(whole, tap.cell), winner);
    }
    hn::StoreU(finish(tag, best, epilogue, channel), tag, largest + channel);
    hn::StoreU(hn::DemoteTo(bytes, winner), bytes, winners + channel);
  });
}

void scale_pixels_with(std::span<const uint8_t> pixels, float scale, float* __restrict output) {
  for (size_t i = 0; i < pixels.size(); ++i) output[i] = static_cast<float>(pixels[i]) * scale;
}

void activate_with(std::span<const float> input, size_t channels, Epilogue epilogue, float* output) {
  for (size_t pixel = 0; pixel < input.size(); pixel += channels) {
    for_each_strip<1>(channels, [=](auto tag, auto, size_t channel) HWY_ATTR {
      hn::StoreU(finish(tag, hn::LoadU(tag, &input[pixel + channel]), epilogue, channel), tag,
                 output + pixel + channel);
    });
  }
}

void activate_gradient_with(std::span<const float> gradient, size_t channels, const float* relu_output,
                            float* input_gradient, float* bias_gradient) {
  for_each_strip<4>(channels, [=](auto tag, auto count, size_t channel) HWY_ATTR {
    constexpr size_t lanes = hn::MaxLanes(decltype(tag)());
    hn::Vec<decltype(tag)> sums[count()];
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (size_t pixel = channel; pixel < gradient.size(); pixel += channels) {
      for (size_t v = 0, at = pixel; v < count(); ++v, at += lanes) {
        auto value = hn::LoadU(tag, &gradient[at]);
        if (relu_output != nullptr)
          value = hn::IfThenElseZero(hn::Gt(hn::LoadU(tag, relu_output + at), hn::Zero(tag)), value);
        if (input_gradient != nullptr) hn::StoreU(value, tag, input_gradient + at);
        sums[v] = hn::Add(sums[v], value);
      }
    }
    for (size_t v = 0, at = channel; bias_gradient != nullptr && v < count(); ++v, at += lanes) {
      hn::StoreU(hn::Add(sums[v], hn::LoadU(tag, bias_gradient + at)), tag, bias_gradient + at);
    }
  });
}

void drop_with(std::span<const float> input, const maths::DropoutRule& shared_rule, uint64_t sample,
               float* __restrict output) {
  constexpr uint32_t blocks = 16;
  constexpr size_t elements = size_t{blocks} * maths::DropoutRule::elements_per_block;
  const maths::DropoutRule rule = shared_rule;
  for (size_t first = 0; first < input.size(); first += elements) {
    const auto first_block = static_cast<uint32_t>(first / maths::DropoutRule::elements_per_block);
    uint32_t words[blocks][4];
    for (uint32_t block = 0; block < blocks; ++block) {
      const auto bits = rule.bits(sample, first_block + block);
      for (size_t word = 0; word < 4; ++word) words[block][word] = bits.v[word];
    }
    uint16_t draws[elements];
    std::memcpy(draws, words, sizeof draws);
    const size_t count = std::min(elements, input.size() - first);
    for (size_t i = 0; i < count; ++i) output[first + i] = rule.apply(input[first + i], draws[i]);
  }
}

bool all_finite_with(std::span<const float> values) {
  uint32_t others = 0;
  for (const float value : values) others |= maths::is_finite(value) ? 0U : 1U;
  return others == 0;
}

void adam_with(const Adam& optimizer, const UpdateState& state, std::span<float> weights, float* __restrict means,
               float* __restrict squares, const float* __restrict gradients) {
  const maths::AdamStep step(optimizer);
  const UpdateState scalars = state;
  float* __restrict weight = weights.data();
  for (size_t i = 0; i < weights.size(); ++i) step(scalars, weight[i], means[i], squares[i], gradients[i]);
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(max_of_taps_with);
void max_of_taps(const float* input, std::span<const Tap> taps, size_t width, Epilogue epilogue, float* largest,
                 uint8_t* winners) {
  HWY_DYNAMIC_DISPATCH(max_of_taps_with)(input, taps, width, epilogue, largest, winners);
}

HWY_EXPORT(scale_pixels_with);
void scale_pixels(std::span<const uint8_t> pixels, float scale, float* output) {
  HWY_DYNAMIC_DISPATCH(scale_pixels_with)(pixels, scale, output);
}

HWY_EXPORT(activate_with);
void activate(std::span<const float> input, size_t channels, Epilogue epilogue, float* output) {
  HWY_DYNAMIC_DISPATCH(activate_with)(input, channels, epilogue, output);
}

HWY_EXPORT(activate_gradient_with);
void activate_gradient(std::span<const float> gradient, size_t channels, const float* relu_output,
                       float* input_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(activate_gradient_with)(gradient, channels, relu_output, input_gradient, bias_gradient);
}

HWY_EXPORT(drop_with);
void drop(std::span<const float> input, const maths::DropoutRule& rule, uint64_t sample, float* output) {
  HWY_DYNAMIC_DISPATCH(drop_with)(input, rule, sample, output);
}

HWY_EXPORT(all_finite_with);
bool all_finite(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(all_finite_with)(values); }

HWY_EXPORT(adam_with);
void adam(const Adam& optimizer, const UpdateState& state, std::span<float> weights, float* means, float* squares,
          const float* gradients) {
  HWY_DYNAMIC_DISPATCH(adam_with)(optimizer, state, weights, means, squares, gradients);
}

}  // namespace raylite::cpu::simd
#endif
