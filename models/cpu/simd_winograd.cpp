// Lavin and Gray's F(4×4, 3×3) and F(2×2, 5×5): a tile of outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A for a kernel g and a 6×6
// patch d, which takes 36 multiplications where the direct way takes 144 or 100. Each transform is applied to columns,
// then to rows.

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

/// By G's factor for the point at that distance from 0.
template <bool IsWeighted>
HWY_INLINE Vector weighted(size_t distance, Vector value) {
  constexpr std::array factors{1.0F / 4, -1.0F / 6, 1.0F / 24};
  return IsWeighted ? hn::Mul(hn::Set(tag, factors[distance]), value) : value;
}

/// A polynomial's values at 0, 1, -1, 2, -2 and infinity. That is A, and weighted it is G.
template <size_t Count, bool IsWeighted>
struct Evaluate {
  static constexpr size_t inputs = Count, outputs = 6;
  static HWY_INLINE void apply(const Vector (&terms)[inputs], Vector (&out)[outputs]) {
    Vector near[2]{terms[0], terms[1]};  // The even terms, and the odd.
    Vector far[2]{terms[0], terms[1]};
    repeat<Count - 2>([&](auto before) RAYLITE_UNROLLED {
      near[before % 2] = hn::Add(near[before % 2], terms[before + 2]);
      far[before % 2] = scaled(4 << before / 2 * 2, terms[before + 2], far[before % 2]);
    });
    out[0] = weighted<IsWeighted>(0, terms[0]);
    out[1] = weighted<IsWeighted>(1, hn::Add(near[0], near[1]));
    out[2] = weighted<IsWeighted>(1, hn::Sub(near[0], near[1]));
    out[3] = weighted<IsWeighted>(2, scaled(2, far[1], far[0]));
    out[4] = weighted<IsWeighted>(2, scaled(-2, far[1], far[0]));
    out[5] = terms[Count - 1];
  }
};

/// Its transpose.
template <size_t Count, bool IsWeighted>
struct Gather {
  static constexpr size_t inputs = 6, outputs = Count;
  static HWY_INLINE void apply(const Vector (&m)[inputs], Vector (&out)[outputs]) {
    const Vector near[2]{weighted<IsWeighted>(1, hn::Add(m[1], m[2])), weighted<IsWeighted>(1, hn::Sub(m[1], m[2]))};
    const Vector far[2]{weighted<IsWeighted>(2, hn::Add(m[3], m[4])), weighted<IsWeighted>(2, hn::Sub(m[3], m[4]))};
    repeat<Count>([&](auto power)
                      RAYLITE_UNROLLED { out[power] = scaled(1 << power, far[power % 2], near[power % 2]); });
    out[0] = hn::Add(out[0], weighted<IsWeighted>(0, m[0]));
    out[Count - 1] = hn::Add(out[Count - 1], m[5]);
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

/// `source[i]` and `target[i]` are the address of a square's i-th row of channels.
template <class Transform, class Source, class Target>
HWY_INLINE void transform(size_t width, Epilogue epilogue, const Source& source, const Target& target) {
  constexpr size_t inputs = Transform::inputs;
  constexpr size_t outputs = Transform::outputs;
  for_each_strip<1>(width, [&](const auto strip) HWY_ATTR {
    Vector half_done[outputs][inputs];
    Vector in[inputs];
    Vector out[outputs];
#pragma GCC unroll 6
    for (size_t column = 0; column < inputs; ++column) {
      for (size_t row = 0; row < inputs; ++row) in[row] = strip.load(source[row * inputs + column]);
      Transform::apply(in, out);
      for (size_t row = 0; row < outputs; ++row) half_done[row][column] = out[row];
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < outputs; ++row) {
      Transform::apply(half_done[row], out);
      for (size_t column = 0; column < outputs; ++column) {
        strip.store(strip.finish(out[column], epilogue), target[row * outputs + column]);
      }
    }
  });
}

template <class For3, class For5>
HWY_INLINE void transform_for(int side, const auto&... arguments) {
  side == 3 ? transform<For3>(arguments...) : transform<For5>(arguments...);
}

void winograd_kernel_with(int side, Spaced<const float> kernel, size_t width, Spaced<float> transformed) {
  transform_for<Evaluate<3, true>, Evaluate<5, true>>(side, width, Epilogue(), kernel, transformed);
}

void winograd_input_with(const std::array<const float*, 36>& patch, size_t width, Spaced<float> transformed) {
  transform<TimesB>(width, {}, patch, transformed);
}

void winograd_output_with(int side, Spaced<const float> transformed, size_t width, Epilogue epilogue,
                          const std::array<float*, 16>& tile) {
  transform_for<Gather<4, false>, Gather<2, false>>(side, width, epilogue, transformed, tile);
}

void winograd_output_gradient_with(int side, const std::array<const float*, 16>& tile, size_t width,
                                   Spaced<float> transformed) {
  transform_for<Evaluate<4, false>, Evaluate<2, false>>(side, width, Epilogue(), tile, transformed);
}

void winograd_kernel_gradient_with(int side, Spaced<const float> transformed, size_t width, Spaced<float> kernel) {
  transform_for<Gather<3, true>, Gather<5, true>>(side, width, Epilogue(), transformed, kernel);
}

}  // namespace raylite::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace raylite::cpu::simd {

HWY_EXPORT(winograd_kernel_with);
void winograd_kernel(int side, Spaced<const float> kernel, size_t width, Spaced<float> transformed) {
  HWY_DYNAMIC_DISPATCH(winograd_kernel_with)(side, kernel, width, transformed);
}

HWY_EXPORT(winograd_input_with);
void winograd_input(const std::array<const float*, 36>& patch, size_t width, Spaced<float> transformed) {
  HWY_DYNAMIC_DISPATCH(winograd_input_with)(patch, width, transformed);
}

HWY_EXPORT(winograd_output_with);
void winograd_output(int side, Spaced<const float> transformed, size_t width, Epilogue epilogue,
                     const std::array<float*, 16>& tile) {
  HWY_DYNAMIC_DISPATCH(winograd_output_with)(side, transformed, width, epilogue, tile);
}

HWY_EXPORT(winograd_output_gradient_with);
void winograd_output_gradient(int side, const std::array<const float*, 16>& tile, size_t width,
                              Spaced<float> transformed) {
  HWY_DYNAMIC_DISPATCH(winograd_output_gradient_with)(side, tile, width, transformed);
}

HWY_EXPORT(winograd_kernel_gradient_with);
void winograd_kernel_gradient(int side, Spaced<const float> transformed, size_t width, Spaced<float> kernel) {
  HWY_DYNAMIC_DISPATCH(winograd_kernel_gradient_with)(side, transformed, width, kernel);
}

}  // namespace raylite::cpu::simd
#endif
