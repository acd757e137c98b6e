#include <algorithm>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

/// Six rows of this many vectors, and one more for the right matrix, fill the registers.
constexpr size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <bool ByChannel, size_t Rows, size_t Count, class Tag>
HWY_NOINLINE void multiply_tile(Tag tag, const Product& product, size_t first_row, size_t column) {
  constexpr size_t lanes = hn::MaxLanes(Tag());
  const size_t rows = std::min(Rows, product.left_rows.size() - first_row);
  const float* left[Rows];
  hn::Vec<Tag> sums[Rows][Count];
#pragma GCC unroll 8
  for (size_t row = 0; row < Rows; ++row) {
    left[row] = product.left + product.left_rows[first_row + std::min(row, rows - 1)] +
                (ByChannel ? column : 0);  // Spare rows repeat the last.
#pragma GCC unroll 8
    for (size_t v = 0; v < Count; ++v) sums[row][v] = hn::Zero(tag);
  }

  const float* right = product.right + column;
  for (const int32_t offset : product.left_columns) {
    hn::Vec<Tag> columns[Count];
#pragma GCC unroll 8
    for (size_t v = 0; v < Count; ++v) columns[v] = hn::LoadU(tag, right + v * lanes);
#pragma GCC unroll 8
    for (size_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (size_t v = 0; v < Count; ++v) {
        const auto factor =
            ByChannel ? hn::LoadU(tag, left[row] + offset + v * lanes) : hn::Set(tag, left[row][offset]);
        sums[row][v] = hn::MulAdd(factor, columns[v], sums[row][v]);
      }
    }
    right += product.right_stride;
  }

  const Epilogue epilogue = product.epilogue;
  const bool accumulates = product.accumulates;
#pragma GCC unroll 8
  for (size_t row = 0; row < Rows; ++row) {
    if (row >= rows) return;
    float* result = product.result + product.result_rows[first_row + row] + column;
#pragma GCC unroll 8
    for (size_t v = 0; v < Count; ++v) {
      const auto sum = accumulates ? hn::Add(sums[row][v], hn::LoadU(tag, result + v * lanes)) : sums[row][v];
      hn::StoreU(finish(tag, sum, epilogue, column + v * lanes), tag, result + v * lanes);
    }
  }
}

template <bool ByChannel>
HWY_INLINE void multiply_strips(const Product& product) {
  for_each_strip<ByChannel ? 2 : tile_vectors>(product.width, [&](auto tag, auto count, size_t column) HWY_ATTR {
    constexpr size_t tall = count() < tile_vectors ? 8 : 6;  // Fewer sums than eight would wait for each other.
    size_t row = 0;
    for (; row + 4 < product.left_rows.size(); row += tall)
      multiply_tile<ByChannel, tall, count()>(tag, product, row, column);
    if (row < product.left_rows.size()) multiply_tile<ByChannel, 4, count()>(tag, product, row, column);
  });
}

void multiply_by_channel_with(const Product& product) { multiply_strips<true>(product); }

void multiply_each_with(Product product, size_t count, const std::array<size_t, 3>& strides) {
  for (; count > 0; --count, product.left += strides[0], product.right += strides[1], product.result += strides[2])
    multiply_strips<false>(product);
}

size_t find_non_zeros_with(std::span<const float> row, int32_t scale, float* values, int32_t* positions) {
  size_t found = 0;
  for_each_strip<1>(row.size(), [&](auto tag, auto, size_t column) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> whole;
    const auto value = hn::LoadU(tag, &row[column]);
    const auto keep = hn::Ne(value, hn::Zero(tag));
    const auto position =
        hn::Mul(hn::Add(hn::Iota(whole, 0), hn::Set(whole, static_cast<int32_t>(column))), hn::Set(whole, scale));
    // Compressing straight to memory is many times slower on AMD's cores.
    hn::StoreU(hn::Compress(value, keep), tag, values + found);
    hn::StoreU(hn::Compress(position, hn::RebindMask(whole, keep)), whole, positions + found);
    found += hn::CountTrue(tag, keep);
  });
  return found;
}

void add_scaled_rows_with(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                          const int32_t* to, size_t width) {
  for_each_strip<8>(width, [=](auto tag, auto count, size_t column) HWY_ATTR {
    constexpr size_t lanes = hn::MaxLanes(decltype(tag)());
    for (size_t term = 0; term < factors.size(); ++term) {
      const auto factor = hn::Set(tag, factors[term]);
      const float* addend = source + from[term] + column;
      float* sum = target + to[term] + column;
      for (size_t v = 0; v < count() * lanes; v += lanes) {
        hn::StoreU(hn::MulAdd(factor, hn::LoadU(tag, addend + v), hn::LoadU(tag, sum + v)), tag, sum + v);
      }
    }
  });
}

void gather_terms_with(const TermLists& lists, const float* image, float* matrix, size_t width) {
  for_each_strip<6>(width, [=](auto tag, auto count, size_t column) HWY_ATTR {
    constexpr size_t lanes = hn::MaxLanes(decltype(tag)());
    constexpr size_t vectors = count();
    for (size_t list = 0; list < lists.lengths.size(); ++list) {
      float* row = matrix + list * width + column;
      hn::Vec<decltype(tag)> sums[vectors];
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) sums[v] = hn::LoadU(tag, row + v * lanes);
      for (const auto [factor, offset] : std::span(lists.terms + list * lists.stride, lists.lengths[list])) {
        const float* addend = image + column + offset;
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; ++v)
          sums[v] = hn::MulAdd(hn::Set(tag, factor), hn::LoadU(tag, addend + v * lanes), sums[v]);
      }
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) hn::StoreU(sums[v], tag, row + v * lanes);
    }
  });
}

void scatter_terms_with(const TermLists& lists, const float* matrix, float* image, size_t width) {
  for_each_strip<6>(width, [=](auto tag, auto count, size_t column) HWY_ATTR {
    constexpr size_t lanes = hn::MaxLanes(decltype(tag)());
    constexpr size_t vectors = count();
    for (size_t list = 0; list < lists.lengths.size(); ++list) {
      hn::Vec<decltype(tag)> row[vectors];
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) row[v] = hn::LoadU(tag, matrix + list * width + column + v * lanes);
      for (const auto [factor, offset] : std::span(lists.terms + list * lists.stride, lists.lengths[list])) {
        float* sum = image + column + offset;
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; ++v)
          hn::StoreU(hn::MulAdd(hn::Set(tag, factor), row[v], hn::LoadU(tag, sum + v * lanes)), tag, sum + v * lanes);
      }
    }
  });
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(multiply_by_channel_with);
void multiply_by_channel(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_by_channel_with)(product); }

HWY_EXPORT(multiply_each_with);
void multiply_each(Product product, size_t count, const std::array<size_t, 3>& strides) {
  HWY_DYNAMIC_DISPATCH(multiply_each_with)(product, count, strides);
}

void multiply(const Product& product) { multiply_each(product, 1, {}); }

HWY_EXPORT(find_non_zeros_with);
size_t find_non_zeros(std::span<const float> row, int32_t scale, float* values, int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_non_zeros_with)(row, scale, values, positions);
}

HWY_EXPORT(gather_terms_with);
void gather_terms(const TermLists& lists, const float* image, float* matrix, size_t width) {
  HWY_DYNAMIC_DISPATCH(gather_terms_with)(lists, image, matrix, width);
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
