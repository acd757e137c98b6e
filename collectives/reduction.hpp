#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/device/element_type.hpp"

namespace raylite {

/// Integers wrap around, and their average is rounded towards zero.
enum class Reduce : uint8_t { sum, average, min, max, product };
std::string_view name_of(Reduce operation);

namespace collectives {

struct Reduction {
  Reduce operation = Reduce::sum;
  ElementType type = ElementType::float32;
  int ranks = 1;

  /// Folds as many of one more rank's elements, at any alignment, into `result`.
  void combine(std::span<std::byte> result, const void* more) const;

  /// Completes a result into which all ranks have been folded.
  void finish(std::span<std::byte> result) const;
};

}  // namespace collectives
}  // namespace raylite
