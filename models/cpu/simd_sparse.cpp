#include <algorithm>
#include <bit>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_sparse.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

/// The lanes to keep come first. Compressing straight to memory is many times slower on AMD's cores.
template <class AnyTag>
HWY_INLINE hn::Vec<AnyTag> compress(AnyTag any, hn::Vec<AnyTag> vector, hn::Mask<Tag> keep) {
#if HWY_TARGET == HWY_AVX2  // There Highway 1.0's Compress, as GCC builds it, copies a table in every call.
  static constexpr auto lists = [] {
    std::array<std::array<uint8_t, lanes>, 1 << lanes> lists{};
    for (size_t bits = 0; bits < lists.size(); ++bits) {
      for (size_t rest = bits, place = 0; rest != 0; rest &= rest - 1) lists[bits][place++] = std::countr_zero(rest);
    }
    return lists;
  }();
  uint8_t bits[8];
  hn::StoreMaskBits(tag, keep, bits);
  const auto kept = hn::PromoteTo(whole, hn::LoadU(hn::Rebind<uint8_t, Tag>(), lists[bits[0]].data()));
  return hn::TableLookupLanes(vector, hn::IndicesFromVec(any, kept));
#else
  return hn::Compress(vector, hn::RebindMask(any, keep));
#endif
}

size_t find_non_zeros_with(std::span<const float> row, int32_t scale, float* values, int32_t* positions) {
  size_t found = 0;
  auto position = hn::Mul(hn::Iota(whole, 0), hn::Set(whole, scale));
  for_each_strip<1>(row.size(), [&](const auto strip) HWY_ATTR {
    const auto value = strip.load(row.data());
    const auto keep = hn::Ne(value, hn::Zero(tag));
    hn::StoreU(compress(tag, value, keep), tag, values + found);
    hn::StoreU(compress(whole, position, keep), whole, positions + found);
    position = hn::Add(position, hn::Set(whole, scale * static_cast<int32_t>(lanes)));
    found += hn::CountTrue(tag, keep);
  });
  return found;
}

void add_scaled_rows_with(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                          const int32_t* to, size_t width) {
  for_each_strip<4>(width, [=](const auto strip) HWY_ATTR {
    for (size_t term = 0; term < factors.size(); ++term) {
      const auto factor = hn::Set(tag, factors[term]);
      const float* addend = source + from[term];
      float* sum = target + to[term];
      for (size_t v = 0; v < strip.count; ++v)
        strip.store(hn::MulAdd(factor, strip.load(addend, v), strip.load(sum, v)), sum, v);
    }
  });
}

/// Enough for a row of a 3×3 kernel on 32 channels.
constexpr size_t most_held = lanes == 8 ? 12 : 6;

/// A strip of one row, in registers.
template <class Columns>
struct Held {
  HWY_INLINE Held(const Columns& strip, const float* row) : strip(strip) {
    repeat<Columns::count>([&](auto v)
                               RAYLITE_UNROLLED { vectors[v] = row == nullptr ? hn::Zero(tag) : strip.load(row, v); });
  }

  HWY_INLINE void add(float factor, const float* row) {
    repeat<Columns::count>([&](auto v) RAYLITE_UNROLLED {
      vectors[v] = hn::MulAdd(hn::Set(tag, factor), strip.load(row, v), vectors[v]);
    });
  }

  HWY_INLINE void add_to(float factor, float* row) const {
    repeat<Columns::count>([&](auto v) RAYLITE_UNROLLED {
      strip.store(hn::MulAdd(hn::Set(tag, factor), vectors[v], strip.load(row, v)), row, v);
    });
  }

  HWY_INLINE float dot(const Held& other) const {
    Vector halves[]{hn::Zero(tag), hn::Zero(tag)};
    repeat<Columns::count>(
        [&](auto v) RAYLITE_UNROLLED { halves[v % 2] = hn::MulAdd(vectors[v], other.vectors[v], halves[v % 2]); });
    return hn::GetLane(hn::SumOfLanes(tag, hn::Add(halves[0], halves[1])));
  }

  HWY_INLINE void store(float* row) const {
    repeat<Columns::count>([&](auto v) RAYLITE_UNROLLED { strip.store(vectors[v], row, v); });
  }

  Columns strip;
  Vector vectors[Columns::count];
};

void sum_scaled_rows_with(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                          size_t width) {
  for_each_strip<8>(width, [=](const auto strip) HWY_ATTR {
    Held sum(strip, target);
    for (size_t term = 0; term < factors.size(); ++term) sum.add(factors[term], source + from[term]);
    sum.store(target);
  });
}

void gather_terms_with(const TermLists& lists, const float* image, float* matrix, size_t width, bool accumulates) {
  for_each_strip<most_held>(width, [=](const auto strip) HWY_ATTR {
    for (size_t list = 0; list < lists.lengths.size(); ++list) {
      Held sum(strip, accumulates ? matrix + list * width : nullptr);
      for (const auto [factor, offset] : lists[list]) sum.add(factor, image + offset);
      sum.store(matrix + list * width);
    }
  });
}

void scatter_terms_with(const TermLists& lists, const float* matrix, float* image, size_t width) {
  for_each_strip<most_held>(width, [=](const auto strip) HWY_ATTR {
    for (size_t list = 0; list < lists.lengths.size(); ++list) {
      const Held row(strip, matrix + list * width);
      for (const auto [factor, offset] : lists[list]) row.add_to(factor, image + offset);
    }
  });
}

void sparse_gradients_with(const SparseGradients& shared) {
  for_each_strip<8>(shared.width, [work = shared](const auto strip) HWY_ATTR {
    for (size_t list = 0; list < work.inputs.lengths.size(); ++list) {
      for (size_t v = 0; list + 2 < work.inputs.lengths.size() && v < strip.count; ++v) {
        __builtin_prefetch(work.kernel + (list + 2) * work.width + strip.column + v * lanes);
        __builtin_prefetch(work.kernel_gradient + (list + 2) * work.width + strip.column + v * lanes);
      }
      float* kernel_gradient = work.kernel_gradient + list * work.width;
      Held sum(strip, work.accumulates ? kernel_gradient : nullptr);
      const Held weights(strip, work.inputs.lengths[list] == 0 ? nullptr : work.kernel + list * work.width);
      for (const auto [factor, sample] : work.inputs[list]) {
        const float* row = work.gradient + sample * work.width;
        const Held gradient(strip, row);
        sum.add(factor, row);
        if (work.input_gradient != nullptr)
          work.input_gradient[sample * work.input_stride + list] += weights.dot(gradient);
      }
      sum.store(kernel_gradient);
    }
  });
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(sparse_gradients_with);
void sparse_gradients(const SparseGradients& work) { HWY_DYNAMIC_DISPATCH(sparse_gradients_with)(work); }

HWY_EXPORT(sum_scaled_rows_with);
void sum_scaled_rows(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                     size_t width) {
  HWY_DYNAMIC_DISPATCH(sum_scaled_rows_with)(factors, source, from, target, width);
}

HWY_EXPORT(find_non_zeros_with);
size_t find_non_zeros(std::span<const float> row, int32_t scale, float* values, int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_non_zeros_with)(row, scale, values, positions);
}

HWY_EXPORT(gather_terms_with);
void gather_terms(const TermLists& lists, const float* image, float* matrix, size_t width, bool accumulates) {
  HWY_DYNAMIC_DISPATCH(gather_terms_with)(lists, image, matrix, width, accumulates);
}

HWY_EXPORT(scatter_terms_with);
void scatter_terms(const TermLists& lists, const float* matrix, float* image, size_t width) {
  HWY_DYNAMIC_DISPATCH(scatter_terms_with)(lists, matrix, image, width);
}

HWY_EXPORT(add_scaled_rows_with);
void add_scaled_rows(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                     const int32_t* to, size_t width) {
  HWY_DYNAMIC_DISPATCH(add_scaled_rows_with)(factors, source, from, target, to, width);
}

}  // namespace raylite::cpu::simd
#endif
