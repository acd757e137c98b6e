#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "base/wire/fields.hpp"

namespace raylite::data {

/// An encoded row is words of 32 bits: its label, two for its group, its numbers as floats, and its ids.
struct RowLayout {
  static constexpr size_t header_words = 3;

  int numbers = 0;
  std::vector<int> id_slots;  ///< For each feature. Those that a short list leaves over hold -1.
  RAYLITE_FIELDS(numbers, id_slots)

  size_t ids() const { return std::reduce(id_slots.begin(), id_slots.end()); }
  size_t words() const { return header_words + numbers + ids(); }
};

/// Encoded rows. It owns nothing.
class Table {
 public:
  Table(std::span<const int32_t> words, const RowLayout& layout)
      : words_(words), numbers_(layout.numbers), row_words_(layout.words()) {}

  size_t size() const { return words_.size() / row_words_; }
  int32_t label(size_t row) const { return words_[row * row_words_]; }
  uint64_t group(size_t row) const;

  struct Batch {
    std::vector<int32_t> labels;
    std::vector<float> numbers;
    std::vector<int32_t> ids;
  };
  void gather(std::span<const uint32_t> rows, Batch& batch) const;

 private:
  std::span<const int32_t> words_;
  size_t numbers_;
  size_t row_words_;
};

}  // namespace raylite::data
