#include <algorithm>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

template <bool ByChannel, size_t Rows, class Columns>
HWY_NOINLINE void multiply_tile(const Columns strip, const Product& product, size_t first_row) {
  constexpr size_t count = Columns::count;
  const size_t rows = std::min(Rows, product.left_rows.size() - first_row);
  const float* left[Rows];
  Vector sums[Rows][count];
  repeat<Rows>([&](auto row) RAYLITE_UNROLLED {
    left[row] = product.left + product.left_rows[first_row + std::min(row(), rows - 1)];  // Spare rows repeat the last.
    repeat<count>([&](auto v) RAYLITE_UNROLLED { sums[row][v] = hn::Zero(tag); });
  });

  const float* right = product.right;
  for (const int32_t offset : product.left_columns) {
    Vector columns[count];
    repeat<count>([&](auto v) RAYLITE_UNROLLED { columns[v] = strip.load(right, v); });
    repeat<Rows>([&](auto row) RAYLITE_UNROLLED {
      repeat<count>([&](auto v) RAYLITE_UNROLLED {
        const auto factor = ByChannel ? strip.load(left[row] + offset, v) : hn::Set(tag, left[row][offset]);
        sums[row][v] = hn::MulAdd(factor, columns[v], sums[row][v]);
      });
    });
    right += product.right_stride;
  }

  float* first_result = product.result;
  const int32_t* result_rows = &product.result_rows[first_row];
  const auto write = [&](const auto& finish) RAYLITE_UNROLLED {
    repeat<Rows>([&](auto row) RAYLITE_UNROLLED {
      if (row >= rows) return;
      float* result = first_result + result_rows[row];
      repeat<count>([&](auto v) RAYLITE_UNROLLED { strip.store(finish(sums[row][v], result, v), result, v); });
    });
  };
  // Chosen once: a shallow product would spend a tenth of its time on choosing for each vector.
  const Epilogue epilogue = product.epilogue;
  if (product.accumulates) {
    write([&](Vector sum, const float* result, size_t v)
              RAYLITE_UNROLLED { return hn::Add(sum, strip.load(result, v)); });
  } else if (epilogue.bias != nullptr || epilogue.relu) {
    write([&](Vector sum, const float*, size_t v) RAYLITE_UNROLLED { return strip.finish(sum, epilogue, v); });
  } else {
    write([](Vector sum, const float*, size_t) RAYLITE_UNROLLED { return sum; });
  }
}

/// Six rows of the widest strip, and one more for the right matrix, fill the registers.
template <bool ByChannel>
HWY_INLINE void multiply_strips(const Product& product) {
  constexpr size_t widest = registers / 8;
  for_each_strip<ByChannel ? 2 : widest>(product.width, [&](const auto strip) HWY_ATTR {
    constexpr size_t tall = strip.count < widest ? 8 : 6;  // Fewer sums than eight would wait for each other.
    size_t row = 0;
    for (; row + 4 < product.left_rows.size(); row += tall) multiply_tile<ByChannel, tall>(strip, product, row);
    if (row < product.left_rows.size()) multiply_tile<ByChannel, 4>(strip, product, row);
  });
}

void multiply_by_channel_with(const Product& product) { multiply_strips<true>(product); }

void multiply_each_with(Product product, size_t count, const std::array<size_t, 3>& strides) {
  for (; count > 0; --count, product.left += strides[0], product.right += strides[1], product.result += strides[2])
    multiply_strips<false>(product);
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

}  // namespace raylite::cpu::simd
#endif
