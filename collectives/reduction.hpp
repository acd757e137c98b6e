#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/device/element_type.hpp"

namespace raylite {

enum class Reduce : uint8_t { sum, average };
std::string_view name_of(Reduce operation);

namespace collectives {

struct Reduction {
  Reduce operation = Reduce::sum;
  ElementType type = ElementType::float32;

  /// Folds `bytes` of one more rank's elements, at any alignment, into `result`.
  void combine(std::byte* result, const std::byte* more, size_t bytes) const;

  /// Completes a result into which all `ranks` have been folded.
  void finish(std::byte* result, size_t bytes, int ranks) const;
};

}  // namespace collectives
}  // namespace raylite
