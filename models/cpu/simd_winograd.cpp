// Lavin and Gray's F(4×4, 3×3): a 4×4 tile of outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A for a 3×3 kernel g and a 6×6 patch d,
// which takes 36 multiplications where the direct way takes 144. Each transform is applied to columns, then to rows.

#include <algorithm>

#include "models/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/cpu/simd_winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace raylite::cpu::simd::HWY_NAMESPACE {
#include "models/cpu/strips.inl"

/// factor × a + b
HWY_INLINE Vector scaled(float factor, Vector a, Vector b) { return hn::MulAdd(hn::Set(tag, factor), a, b); }

struct TimesG {
  static constexpr size_t inputs = 3, outputs = 6;
  static HWY_INLINE void apply(const Vector (&g)[inputs], Vector (&out)[outputs]) {
    const Vector zero = hn::Zero(tag);
    const Vector ends = scaled(-1.0F / 6, hn::Add(g[0], g[2]), zero);
    const Vector weighted_ends = scaled(1.0F / 24, g[0], scaled(1.0F / 6, g[2], zero));
    out[0] = scaled(0.25F, g[0], zero);
    out[1] = scaled(-1.0F / 6, g[1], ends);
    out[2] = scaled(1.0F / 6, g[1], ends);
    out[3] = scaled(1.0F / 12, g[1], weighted_ends);
    out[4] = scaled(-1.0F / 12, g[1], weighted_ends);
    out[5] = g[2];
  }
};

struct TimesB {
  static constexpr size_t inputs = 6, outputs = 6;
  static HWY_INLINE void apply(const Vector (&d)[inputs], Vector (&out)[outputs]) {
    const Vector even_4 = scaled(-4, d[2], d[4]);
    const Vector odd_4 = scaled(-4, d[1], d[3]);
    const Vector even_1 = hn::Sub(d[4], d[2]);
    const Vector odd_1 = hn::Sub(d[3], d[1]);
    out[0] = scaled(4, d[0], scaled(-5, d[2], d[4]));
    out[1] = hn::Add(even_4, odd_4);
    out[2] = hn::Sub(even_4, odd_4);
    out[3] = scaled(2, odd_1, even_1);
    out[4] = scaled(-2, odd_1, even_1);
    out[5] = scaled(4, d[1], scaled(-5, d[3], d[5]));
  }
};

struct TimesA {
  static constexpr size_t inputs = 6, outputs = 4;
  static HWY_INLINE void apply(const Vector (&m)[inputs], Vector (&out)[outputs]) {
    const Vector near_sum = hn::Add(m[1], m[2]);
    const Vector near_difference = hn::Sub(m[1], m[2]);
    const Vector far_sum = hn::Add(m[3], m[4]);
    const Vector far_difference = hn::Sub(m[3], m[4]);
    out[0] = hn::Add(hn::Add(m[0], near_sum), far_sum);
    out[1] = scaled(2, far_difference, near_difference);
    out[2] = scaled(4, far_sum, near_sum);
    out[3] = hn::Add(scaled(8, far_difference, near_difference), m[5]);
  }
};

struct TimesATransposed {
  static constexpr size_t inputs = 4, outputs = 6;
  static HWY_INLINE void apply(const Vector (&y)[inputs], Vector (&out)[outputs]) {
    const Vector even_1 = hn::Add(y[0], y[2]);
    const Vector odd_1 = hn::Add(y[1], y[3]);
    const Vector even_4 = scaled(4, y[2], y[0]);
    const Vector odd_4 = scaled(4, y[3], y[1]);
    out[0] = y[0];
    out[1] = hn::Add(even_1, odd_1);
    out[2] = hn::Sub(even_1, odd_1);
    out[3] = scaled(2, odd_4, even_4);
    out[4] = scaled(-2, odd_4, even_4);
    out[5] = y[3];
  }
};

struct TimesGTransposed {
  static constexpr size_t inputs = 6, outputs = 3;
  static HWY_INLINE void apply(const Vector (&u)[inputs], Vector (&out)[outputs]) {
    const Vector zero = hn::Zero(tag);
    const Vector near_sum = scaled(-1.0F / 6, hn::Add(u[1], u[2]), zero);
    const Vector far_sum = hn::Add(u[3], u[4]);
    out[0] = scaled(0.25F, u[0], scaled(1.0F / 24, far_sum, near_sum));
    out[1] = scaled(1.0F / 6, hn::Sub(u[2], u[1]), scaled(1.0F / 12, hn::Sub(u[3], u[4]), zero));
    out[2] = hn::Add(u[5], scaled(1.0F / 6, far_sum, near_sum));
  }
};

/// `source(i)` and `target(i)` give the address of a square's i-th row of channels.
template <class Transform, class Source, class Target>
HWY_INLINE void transform(size_t width, Epilogue epilogue, Source source, Target target) {
  constexpr size_t inputs = Transform::inputs;
  constexpr size_t outputs = Transform::outputs;
  for_each_strip<1>(width, [&](const auto strip) HWY_ATTR {
    Vector half_done[outputs][inputs];
    Vector in[inputs];
    Vector out[outputs];
#pragma GCC unroll 6
    for (size_t column = 0; column < inputs; ++column) {
      for (size_t row = 0; row < inputs; ++row) in[row] = strip.load(source(row * inputs + column));
      Transform::apply(in, out);
      for (size_t row = 0; row < outputs; ++row) half_done[row][column] = out[row];
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < outputs; ++row) {
      Transform::apply(half_done[row], out);
      for (size_t column = 0; column < outputs; ++column) {
        strip.store(strip.finish(out[column], epilogue), target(row * outputs + column));
      }
    }
  });
}

void winograd_kernel_with(const float* kernel, size_t width, float* transformed, size_t stride) {
  transform<TimesG>(
      width, {}, [=](size_t i) { return kernel + i * width; }, [=](size_t i) { return transformed + i * stride; });
}

void winograd_input_with(const std::array<const float*, 36>& patch, size_t width, float* transformed, size_t stride) {
  transform<TimesB>(width, {}, [&](size_t i) { return patch[i]; }, [=](size_t i) { return transformed + i * stride; });
}

void winograd_output_with(const float* transformed, size_t stride, size_t width, Epilogue epilogue,
                          const std::array<float*, 16>& tile) {
  transform<TimesA>(
      width, epilogue, [=](size_t i) { return transformed + i * stride; }, [&](size_t i) { return tile[i]; });
}

void winograd_output_gradient_with(const std::array<const float*, 16>& tile, size_t width, float* transformed,
                                   size_t stride) {
  transform<TimesATransposed>(
      width, {}, [&](size_t i) { return tile[i]; }, [=](size_t i) { return transformed + i * stride; });
}

void winograd_kernel_gradient_with(const float* transformed, size_t stride, size_t width, float* kernel) {
  transform<TimesGTransposed>(
      width, {}, [=](size_t i) { return transformed + i * stride; }, [=](size_t i) { return kernel + i * width; });
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(winograd_kernel_with);
void winograd_kernel(const float* kernel, size_t width, float* transformed, size_t stride) {
  HWY_DYNAMIC_DISPATCH(winograd_kernel_with)(kernel, width, transformed, stride);
}

HWY_EXPORT(winograd_input_with);
void winograd_input(const std::array<const float*, 36>& patch, size_t width, float* transformed, size_t stride) {
  HWY_DYNAMIC_DISPATCH(winograd_input_with)(patch, width, transformed, stride);
}

HWY_EXPORT(winograd_output_with);
void winograd_output(const float* transformed, size_t stride, size_t width, Epilogue epilogue,
                     const std::array<float*, 16>& tile) {
  HWY_DYNAMIC_DISPATCH(winograd_output_with)(transformed, stride, width, epilogue, tile);
}

HWY_EXPORT(winograd_output_gradient_with);
void winograd_output_gradient(const std::array<const float*, 16>& tile, size_t width, float* transformed,
                              size_t stride) {
  HWY_DYNAMIC_DISPATCH(winograd_output_gradient_with)(tile, width, transformed, stride);
}

HWY_EXPORT(winograd_kernel_gradient_with);
void winograd_kernel_gradient(const float* transformed, size_t stride, size_t width, float* kernel) {
  HWY_DYNAMIC_DISPATCH(winograd_kernel_gradient_with)(transformed, stride, width, kernel);
}

}  // namespace raylite::cpu::simd
#endif
