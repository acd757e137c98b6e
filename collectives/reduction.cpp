#include "collectives/reduction.hpp"

#include <array>
#include <cstring>

namespace raylite {

std::string_view name_of(Reduce operation) { return std::array{"sum", "average"}.at(static_cast<size_t>(operation)); }

namespace collectives {

void Reduction::combine(std::byte* result, const std::byte* more, size_t bytes) const {
  with_element_type(type, [&]<class T>(T) {
    T* __restrict totals = reinterpret_cast<T*>(result);
    for (size_t index = 0; index < bytes / sizeof(T); ++index) {
      T value;
      std::memcpy(&value, more + index * sizeof(T), sizeof value);
      totals[index] = static_cast<T>(totals[index] + value);
    }
  });
}

void Reduction::finish(std::byte* result, size_t bytes, int ranks) const {
  if (operation != Reduce::average) return;
  with_element_type(type, [&]<class T>(T) {
    T* totals = reinterpret_cast<T*>(result);
    for (size_t index = 0; index < bytes / sizeof(T); ++index) totals[index] = static_cast<T>(totals[index] / ranks);
  });
}

}  // namespace collectives
}  // namespace raylite
