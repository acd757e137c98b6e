#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace raylite::data {

/// Positions from `first` up to `last`.
struct Range {
  size_t first = 0;
  size_t last = 0;

  size_t size() const { return last - first; }
  /// One of `parts` nearly equal shares.
  Range share(int part, int parts) const {
    return {first + size() * part / parts, first + size() * (part + 1) / parts};
  }
};

/// The order in which each epoch visits a data set. It is computed, not stored, so any worker can produce any part.
class Order {
 public:
  Order(size_t size, uint64_t seed, bool shuffled = true);

  /// The samples at those positions of an epoch.
  std::vector<uint32_t> at(int64_t epoch, Range positions) const;

 private:
  void permute(std::span<uint32_t> values, int64_t epoch) const;

  size_t size_;
  uint64_t seed_;
  bool shuffled_;
  unsigned half_bits_;
};

}  // namespace raylite::data
