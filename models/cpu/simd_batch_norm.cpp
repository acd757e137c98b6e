#include <algorithm>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_batch_norm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

using maths::NormTable;

/// Numbers that are taken strip by strip before the next are. They stay in cache, and their sum keeps its digits.
constexpr size_t block_elements = 2048;

/// Calls `body(strip, first, end)` for runs of a strip's pixels, which lie `channels` apart.
template <class Body>
HWY_INLINE void for_each_run(size_t count, size_t channels, const Body& body) {
  const size_t block = std::max<size_t>(block_elements / channels, 8) * channels;
  for (size_t first = 0; first < count; first += block) {
    for_each_strip<1>(channels, [&](const auto strip) HWY_ATTR { body(strip, first, std::min(count, first + block)); });
  }
}

/// A block is not read in order, so the core does not fetch the next one ahead by itself.
HWY_INLINE Vector load_ahead(const auto& strip, const float* row) {
  __builtin_prefetch(row + strip.column + block_elements);
  return strip.load(row);
}

void sum_channels_with(std::span<const float> input, size_t channels, const float* centre, const float* factor,
                       float* sums, float* products) {
  for_each_run(input.size(), channels, [=](const auto strip, size_t at, size_t end) HWY_ATTR {
    const auto middle = centre == nullptr ? hn::Zero(tag) : strip.load(centre);
    auto sum = hn::Zero(tag);
    auto product = hn::Zero(tag);
    for (; at < end; at += channels) {
      const auto difference = hn::Sub(load_ahead(strip, &input[at]), middle);
      const auto f = factor == nullptr ? difference : load_ahead(strip, factor + at);
      sum = hn::Add(sum, f);
      product = hn::Add(product, hn::Mul(f, difference));  // An addition's latency is half a fused one's.
    }
    strip.store(hn::Add(sum, strip.load(sums)), sums);
    strip.store(hn::Add(product, strip.load(products)), products);
  });
}

void normalize_with(std::span<const float> input, NormTable table, Epilogue epilogue, float* output) {
  for_each_run(input.size(), table.channels, [=](const auto strip, size_t at, size_t end) HWY_ATTR {
    const auto mean = strip.load(table[NormTable::mean]);
    const auto scale = strip.load(table[NormTable::scale]);
    const auto shift = strip.load(table[NormTable::shift]);
    for (; at < end; at += table.channels) {
      strip.store(strip.finish(hn::MulAdd(hn::Sub(load_ahead(strip, &input[at]), mean), scale, shift), epilogue),
                  output + at);
    }
  });
}

void normalize_gradient_with(std::span<const float> gradient, const float* input, NormTable table, float* result) {
  for_each_run(gradient.size(), table.channels, [=](const auto strip, size_t at, size_t end) HWY_ATTR {
    const auto mean = strip.load(table[NormTable::mean]);
    const auto scale = strip.load(table[NormTable::scale]);
    const auto pull = strip.load(table[NormTable::pull]);
    const auto push = strip.load(table[NormTable::push]);
    for (; at < end; at += table.channels) {
      const auto through_statistics =
          input == nullptr ? hn::Zero(tag) : hn::MulAdd(hn::Sub(load_ahead(strip, input + at), mean), pull, push);
      strip.store(hn::MulAdd(load_ahead(strip, &gradient[at]), scale, through_statistics), result + at);
    }
  });
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(sum_channels_with);
void sum_channels(std::span<const float> input, size_t channels, const float* centre, const float* factor, float* sums,
                  float* products) {
  HWY_DYNAMIC_DISPATCH(sum_channels_with)(input, channels, centre, factor, sums, products);
}

HWY_EXPORT(normalize_with);
void normalize(std::span<const float> input, maths::NormTable table, Epilogue epilogue, float* output) {
  HWY_DYNAMIC_DISPATCH(normalize_with)(input, table, epilogue, output);
}

HWY_EXPORT(normalize_gradient_with);
void normalize_gradient(std::span<const float> gradient, const float* input, maths::NormTable table, float* result) {
  HWY_DYNAMIC_DISPATCH(normalize_gradient_with)(gradient, input, table, result);
}

}  // namespace raylite::cpu::simd
#endif
