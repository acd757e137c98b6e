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
constexpr size_t block_elements = 4096;

/// Calls `body(tag, channel, first, end)` for runs of a strip's pixels, which lie `channels` apart.
template <class Body>
HWY_INLINE void for_each_run(size_t count, size_t channels, const Body& body) {
  const size_t block = std::max<size_t>(block_elements / channels, 8) * channels;
  for (size_t first = 0; first < count; first += block) {
    for_each_strip<1>(channels, [&](auto tag, auto, size_t channel)
                                    HWY_ATTR { body(tag, channel, first + channel, std::min(count, first + block)); });
  }
}

void sum_channels_with(std::span<const float> input, size_t channels, const float* centre, const float* factor,
                       float* sums, float* products) {
  for_each_run(input.size(), channels, [=](auto tag, size_t channel, size_t at, size_t end) HWY_ATTR {
    const auto middle = centre == nullptr ? hn::Zero(tag) : hn::LoadU(tag, centre + channel);
    auto sum = hn::Zero(tag);
    auto product = hn::Zero(tag);
    for (; at < end; at += channels) {
      const auto difference = hn::Sub(hn::LoadU(tag, &input[at]), middle);
      const auto f = factor == nullptr ? difference : hn::LoadU(tag, factor + at);
      sum = hn::Add(sum, f);
      product = hn::Add(product, hn::Mul(f, difference));  // An addition's latency is half a fused one's.
    }
    hn::StoreU(hn::Add(sum, hn::LoadU(tag, sums + channel)), tag, sums + channel);
    hn::StoreU(hn::Add(product, hn::LoadU(tag, products + channel)), tag, products + channel);
  });
}

void normalize_with(std::span<const float> input, NormTable table, bool relu, float* output) {
  for_each_run(input.size(), table.channels, [=](auto tag, size_t channel, size_t at, size_t end) HWY_ATTR {
    const auto mean = hn::LoadU(tag, table[NormTable::mean] + channel);
    const auto scale = hn::LoadU(tag, table[NormTable::scale] + channel);
    const auto shift = hn::LoadU(tag, table[NormTable::shift] + channel);
    for (; at < end; at += table.channels) {
      hn::StoreU(finish(tag, hn::MulAdd(hn::Sub(hn::LoadU(tag, &input[at]), mean), scale, shift), {nullptr, relu}, 0),
                 tag, output + at);
    }
  });
}

void normalize_gradient_with(std::span<const float> gradient, const float* input, NormTable table, float* result) {
  for_each_run(gradient.size(), table.channels, [=](auto tag, size_t channel, size_t at, size_t end) HWY_ATTR {
    const auto mean = hn::LoadU(tag, table[NormTable::mean] + channel);
    const auto scale = hn::LoadU(tag, table[NormTable::scale] + channel);
    const auto pull = hn::LoadU(tag, table[NormTable::pull] + channel);
    const auto push = hn::LoadU(tag, table[NormTable::push] + channel);
    for (; at < end; at += table.channels) {
      const auto through_statistics =
          input == nullptr ? hn::Zero(tag) : hn::MulAdd(hn::Sub(hn::LoadU(tag, input + at), mean), pull, push);
      hn::StoreU(hn::MulAdd(hn::LoadU(tag, &gradient[at]), scale, through_statistics), tag, result + at);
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
void normalize(std::span<const float> input, maths::NormTable table, bool relu, float* output) {
  HWY_DYNAMIC_DISPATCH(normalize_with)(input, table, relu, output);
}

HWY_EXPORT(normalize_gradient_with);
void normalize_gradient(std::span<const float> gradient, const float* input, maths::NormTable table, float* result) {
  HWY_DYNAMIC_DISPATCH(normalize_gradient_with)(gradient, input, table, result);
}

}  // namespace raylite::cpu::simd
#endif
