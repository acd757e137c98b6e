// Loops over the shared scalar formulas are left for the compiler to vectorize, once for each instruction set.

#include <algorithm>
#include <cstring>

#include "models/cpu/simd.hpp"

// The C library has vector versions of these, and says so only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35 && !defined(__clang__)
extern "C" [[gnu::simd("notinbranch")]] float expf(float) noexcept, log1pf(float) noexcept, tanhf(float) noexcept,
    erff(float) noexcept;
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

void max_of_taps_with(const float* input, Offsets origins, std::span<const Tap> taps, size_t width, Epilogue epilogue,
                      float* largest, uint8_t* winners) {
  for (const int32_t origin : origins) {
    for_each_strip<1>(width, [=](const auto strip) HWY_ATTR {
      auto best = strip.load(input + (origin + taps[0].offset));
      auto winner = hn::Set(whole, taps[0].cell);
      for (const Tap& tap : taps.subspan(1)) {
        const auto value = strip.load(input + (origin + tap.offset));
        const auto wins = hn::Gt(value, best);
        best = hn::IfThenElse(wins, value, best);
        winner = hn::IfThenElse(hn::RebindMask(whole, wins), hn::Set(whole, tap.cell), winner);
      }
      strip.store(strip.finish(best, epilogue), largest);
      strip.store_bytes(winner, winners);
    });
    largest += width;
    winners += width;
  }
}

HWY_INLINE Vector where_won(WholeVector winner, int cell, Vector value) {
  return hn::IfThenElseZero(hn::RebindMask(tag, hn::Eq(winner, hn::Set(whole, cell))), value);
}

void unpool_with(std::span<const float> gradient, const uint8_t* winners, size_t width, int cells, float* result) {
  for_each_strip<1>(width, [=](const auto strip) HWY_ATTR {
    float* next = result;
    for (size_t at = 0; at < gradient.size(); at += width) {
      const auto value = strip.load(&gradient[at]);
      const auto winner = strip.load_bytes(winners + at);
      for (int cell = 0; cell < cells; ++cell, next += width) strip.store(where_won(winner, cell, value), next);
    }
  });
}

void add_to_winners_with(const float* gradient, const uint8_t* winners, Offsets origins, std::span<const Tap> taps,
                         size_t width, float* result) {
  for (const int32_t origin : origins) {
    for_each_strip<1>(width, [=](const auto strip) HWY_ATTR {
      const auto value = strip.load(gradient);
      const auto winner = strip.load_bytes(winners);
      for (const Tap& tap : taps) {
        float* sum = result + (origin + tap.offset);
        strip.store(hn::Add(strip.load(sum), where_won(winner, tap.cell, value)), sum);
      }
    });
    gradient += width;
    winners += width;
  }
}

template <class Number>
void load_as(const void* samples, size_t index, Preprocess preprocess, std::span<float> output) {
  const Number* __restrict sample = static_cast<const Number*>(samples) + index * output.size();
  float* __restrict result = output.data();
  if (preprocess.needs_colours()) {
    for (size_t i = 0; i < output.size(); ++i) result[i] = preprocess.of(sample, i);
  } else {
    for (size_t i = 0; i < output.size(); ++i)
      result[i] = static_cast<float>(sample[i]) * preprocess.scales[0] + preprocess.offsets[0];
  }
}

void load_sample_with(const graph::PassInputs& pass, size_t row, const Preprocess& preprocess,
                      std::span<float> output) {
  (pass.has_float_pixels ? load_as<float> : load_as<uint8_t>)(pass.pixels, pass.indices()[row], preprocess, output);
}

void activate_with(std::span<const float> input, size_t channels, Epilogue epilogue, float* output) {
  for (size_t pixel = 0; pixel < input.size(); pixel += channels) {
    for_each_strip<1>(channels, [=](const auto strip) HWY_ATTR {
      strip.store(strip.finish(strip.load(&input[pixel]), epilogue), output + pixel);
    });
  }
}

void activate_gradient_with(std::span<const float> gradient, size_t channels, const float* relu_output, float ceiling,
                            float* input_gradient, float* bias_gradient) {
  for_each_strip<4>(channels, [=](const auto strip) HWY_ATTR {
    Vector sums[strip.count];
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (size_t pixel = 0; pixel < gradient.size(); pixel += channels) {
      for (size_t v = 0; v < strip.count; ++v) {
        auto value = strip.load(&gradient[pixel], v);
        if (relu_output != nullptr) {
          const auto output = strip.load(relu_output + pixel, v);
          value =
              hn::IfThenElseZero(hn::And(hn::Gt(output, hn::Zero(tag)), hn::Lt(output, hn::Set(tag, ceiling))), value);
        }
        if (input_gradient != nullptr) strip.store(value, input_gradient + pixel, v);
        sums[v] = hn::Add(sums[v], value);
      }
    }
    for (size_t v = 0; bias_gradient != nullptr && v < strip.count; ++v)
      strip.store(hn::Add(sums[v], strip.load(bias_gradient, v)), bias_gradient, v);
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

/// Tries each kind in turn, so that each has a loop of its own.
template <Activation Kind = Activation::linear>
void apply_curve_as(maths::Curve curve, std::span<const float> input, const float* __restrict gradient,
                    float* __restrict output) {
  if constexpr (Kind < Activation::leaky_relu) {
    if (curve.kind != Kind)
      return apply_curve_as<Activation{static_cast<int>(Kind) + 1}>(curve, input, gradient, output);
  }
  if (gradient == nullptr) {
    for (size_t i = 0; i < input.size(); ++i) output[i] = curve.at(Kind, input[i]).value;
  } else {
    for (size_t i = 0; i < input.size(); ++i) output[i] = curve.at(Kind, input[i]).slope * gradient[i];
  }
}

[[gnu::flatten]] void apply_curve_with(const maths::Curve& curve, std::span<const float> input, const float* gradient,
                                       float* output) {
  apply_curve_as(curve, input, gradient, output);
}

void combine_with(bool multiplies, std::span<const float> left, std::span<const float> right, Epilogue epilogue,
                  float* output) {
  for (size_t first = 0; first < left.size(); first += right.size()) {
    for_each_strip<1>(right.size(), [=](const auto strip) HWY_ATTR {
      const auto a = strip.load(&left[first]);
      const auto b = strip.load(right.data());
      strip.store(strip.finish(multiplies ? hn::Mul(a, b) : hn::Add(a, b), epilogue), output + first);
    });
  }
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(max_of_taps_with);
void max_of_taps(const float* input, Offsets origins, std::span<const Tap> taps, size_t width, Epilogue epilogue,
                 float* largest, uint8_t* winners) {
  HWY_DYNAMIC_DISPATCH(max_of_taps_with)(input, origins, taps, width, epilogue, largest, winners);
}

HWY_EXPORT(add_to_winners_with);
void add_to_winners(const float* gradient, const uint8_t* winners, Offsets origins, std::span<const Tap> taps,
                    size_t width, float* result) {
  HWY_DYNAMIC_DISPATCH(add_to_winners_with)(gradient, winners, origins, taps, width, result);
}

HWY_EXPORT(unpool_with);
void unpool(std::span<const float> gradient, const uint8_t* winners, size_t width, int cells, float* result) {
  HWY_DYNAMIC_DISPATCH(unpool_with)(gradient, winners, width, cells, result);
}

HWY_EXPORT(load_sample_with);
void load_sample(const graph::PassInputs& pass, size_t row, const Preprocess& preprocess, std::span<float> output) {
  HWY_DYNAMIC_DISPATCH(load_sample_with)(pass, row, preprocess, output);
}

HWY_EXPORT(activate_with);
void activate(std::span<const float> input, size_t channels, Epilogue epilogue, float* output) {
  HWY_DYNAMIC_DISPATCH(activate_with)(input, channels, epilogue, output);
}

HWY_EXPORT(activate_gradient_with);
void activate_gradient(std::span<const float> gradient, size_t channels, const float* relu_output, float ceiling,
                       float* input_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(activate_gradient_with)(gradient, channels, relu_output, ceiling, input_gradient, bias_gradient);
}

HWY_EXPORT(drop_with);
void drop(std::span<const float> input, const maths::DropoutRule& rule, uint64_t sample, float* output) {
  HWY_DYNAMIC_DISPATCH(drop_with)(input, rule, sample, output);
}

HWY_EXPORT(apply_curve_with);
void apply_curve(const maths::Curve& curve, std::span<const float> input, const float* gradient, float* output) {
  HWY_DYNAMIC_DISPATCH(apply_curve_with)(curve, input, gradient, output);
}

HWY_EXPORT(combine_with);
void combine(bool multiplies, std::span<const float> left, std::span<const float> right, Epilogue epilogue,
             float* output) {
  HWY_DYNAMIC_DISPATCH(combine_with)(multiplies, left, right, epilogue, output);
}

}  // namespace raylite::cpu::simd
#endif
