#include "models/model.hpp"

#include <fmt/format.h>

#include <numeric>

namespace raylite {

size_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

std::string describe(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "×")); }

}  // namespace raylite
