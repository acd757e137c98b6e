#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

/// Compiles a function of plain loops, and all that it calls, also for AVX2 with its 16-bit conversions.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define RAYLITE_FOR_EACH_CPU [[gnu::target_clones("default", "arch=x86-64-v3"), gnu::flatten]]
#else
#define RAYLITE_FOR_EACH_CPU
#endif

namespace raylite {

using Float16 = _Float16;

/// The upper half of a float.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to the nearest, and ties to even.
  constexpr explicit BFloat16(float value) {
    const auto whole = std::bit_cast<uint32_t>(value);
    const bool is_nan = (whole & 0x7FFFFFFF) > 0x7F800000;
    bits_ = static_cast<uint16_t>((is_nan ? whole | 0x400000 : whole + 0x7FFF + (whole >> 16 & 1)) >> 16);
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

enum class ElementType : uint8_t { float32, float64, float16, bfloat16, int32, int64, uint8 };

constexpr std::string_view name_of(ElementType type) {
  return std::array{"float32", "float64", "float16", "bfloat16", "int32", "int64", "uint8"}.at(
      static_cast<size_t>(type));
}

/// The name must be one of those above.
constexpr ElementType element_type_named(std::string_view name) {
  uint8_t index = 0;
  while (name_of(ElementType{index}) != name) ++index;
  return ElementType{index};
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
constexpr auto with_element_type(ElementType type, Function function) {
  switch (type) {
    case ElementType::float32: return function(float{});
    case ElementType::float64: return function(double{});
    case ElementType::float16: return function(Float16{});
    case ElementType::bfloat16: return function(BFloat16{});
    case ElementType::int32: return function(int32_t{});
    case ElementType::int64: return function(int64_t{});
    case ElementType::uint8: break;
  }
  return function(uint8_t{});
}

constexpr size_t size_of(ElementType type) {
  return with_element_type(type, [](auto zero) { return sizeof zero; });
}

template <class T>
consteval ElementType element_type_of() {
  for (uint8_t index = 0; index <= static_cast<uint8_t>(ElementType::uint8); ++index) {
    const ElementType type{index};
    if (with_element_type(type, [](auto zero) { return std::is_same_v<decltype(zero), T>; })) return type;
  }
  __builtin_unreachable();  // Reaching this fails the compilation: T is not an element type.
}

}  // namespace raylite
