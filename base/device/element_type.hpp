#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace raylite {

enum class ElementType : uint8_t { float32, float64, int32, int64, uint8 };

constexpr std::string_view name_of(ElementType type) {
  return std::array{"float32", "float64", "int32", "int64", "uint8"}.at(static_cast<size_t>(type));
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
constexpr auto with_element_type(ElementType type, Function function) {
  switch (type) {
    case ElementType::float32: return function(float{});
    case ElementType::float64: return function(double{});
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
