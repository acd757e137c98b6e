#pragma once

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
    places_.assign(size, -1);
    rows_.clear();
  }

  int32_t place_of(uint32_t row) {
    for (size_t at = row * golden_ratio >> shift_;; at = (at + 1) & (places_.size() - 1)) {
      if (places_[at] < 0) {
        places_[at] = static_cast<int32_t>(rows_.size());
        rows_.push_back(row);
      }
      if (rows_[places_[at]] == row) return places_[at];
    }
  }

  std::span<const uint32_t> rows() const { return rows_; }

 private:
  static constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  int shift_ = 0;
  std::vector<int32_t> places_;
  std::vector<uint32_t> rows_;
};

}  // namespace raylite
