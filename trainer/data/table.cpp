#include "trainer/data/table.hpp"

#include <algorithm>
#include <cstring>

namespace raylite::data {

uint64_t Table::group(size_t row) const {
  uint64_t key = 0;
  std::memcpy(&key, &words_[row * row_words_ + 1], sizeof key);
  return key;
}

void Table::gather(std::span<const uint32_t> rows, Batch& batch) const {
  constexpr size_t rows_ahead = 8;
  constexpr size_t words_in_a_line = 16;
  const size_t ids = row_words_ - RowLayout::header_words - numbers_;
  batch.labels.resize(rows.size());
  batch.numbers.resize(rows.size() * numbers_);
  batch.ids.resize(rows.size() * ids);
  for (size_t at = 0; at < rows.size(); ++at) {
    const int32_t* later = &words_[rows[std::min(at + rows_ahead, rows.size() - 1)] * row_words_];
    for (size_t word = 0; word < row_words_ + words_in_a_line; word += words_in_a_line)
      __builtin_prefetch(later + std::min(word, row_words_ - 1));
    const int32_t* row = &words_[rows[at] * row_words_];
    batch.labels[at] = row[0];
    std::memcpy(&batch.numbers[at * numbers_], row + RowLayout::header_words, numbers_ * sizeof(float));
    std::copy_n(row + row_words_ - ids, ids, batch.ids.data() + at * ids);
  }
}

}  // namespace raylite::data
