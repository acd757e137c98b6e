#include "collectives/reduction.hpp"

#include <array>
#include <cstring>

namespace raylite {

std::string_view name_of(Reduce operation) {
  return std::array{"sum", "average", "min", "max", "product"}.at(static_cast<size_t>(operation));
}

namespace collectives {
namespace {

/// The type in which to add and multiply: one whose overflow is defined, and no narrower than float.
template <class T>
constexpr auto widen(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return static_cast<std::conditional_t<sizeof(T) == 2, float, T>>(value);
  }
}

template <class T>
void fold(std::span<std::byte> result, const void* more, const auto& operation) {
  T* __restrict totals = reinterpret_cast<T*>(result.data());
  for (size_t index = 0; index < result.size() / sizeof(T); ++index) {
    T value;
    std::memcpy(&value, static_cast<const std::byte*>(more) + index * sizeof(T), sizeof value);
    totals[index] = operation(totals[index], value);
  }
}

}  // namespace

RAYLITE_FOR_EACH_CPU void Reduction::combine(std::span<std::byte> result, const void* more) const {
  with_element_type(type, [&]<class T>(T) {
    switch (operation) {
      case Reduce::sum:
      case Reduce::average: return fold<T>(result, more, [](T a, T b) { return static_cast<T>(widen(a) + widen(b)); });
      case Reduce::product: return fold<T>(result, more, [](T a, T b) { return static_cast<T>(widen(a) * widen(b)); });
      case Reduce::min: return fold<T>(result, more, [](T a, T b) { return b < a ? b : a; });
      case Reduce::max: return fold<T>(result, more, [](T a, T b) { return b > a ? b : a; });
    }
  });
}

RAYLITE_FOR_EACH_CPU void Reduction::finish(std::span<std::byte> result) const {
  if (operation != Reduce::average) return;
  with_element_type(type, [&]<class T>(T) {
    const int divisor = ranks;
    for (T& total : std::span(reinterpret_cast<T*>(result.data()), result.size() / sizeof(T)))
      total = static_cast<T>(total / divisor);
  });
}

}  // namespace collectives
}  // namespace raylite
