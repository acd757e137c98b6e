#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace raylite {

/// Numbers a table's rows in the order that they first come. Its memory depends on how many come, not on the table.
class RowSet {
 public:
  void reset(size_t most) {
    const size_t size = std::bit_ceil(3 * most + 2);
    shift_ = 64 - std::countr_zero(size);
    places_.assign(size, UINT32_MAX);
    rows_.resize(most + 1);
    count_ = 0;
  }

  /// Whether a row is new is a coin toss, so no branch depends on it.
  int32_t place_of(uint32_t row) {
    rows_[count_] = row;
    for (size_t at = row * golden_ratio >> shift_;; at = (at + 1) & (places_.size() - 1)) {
      const uint32_t place = std::min(places_[at], count_);
      if (rows_[place] != row) continue;
      places_[at] = place;
      count_ += place == count_ ? 1 : 0;
      return static_cast<int32_t>(place);
    }
  }

  std::span<const uint32_t> rows() const { return {rows_.data(), count_}; }

 private:
  static constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  int shift_ = 0;
  uint32_t count_ = 0;
  std::vector<uint32_t> places_;
  std::vector<uint32_t> rows_;
};

}  // namespace raylite
