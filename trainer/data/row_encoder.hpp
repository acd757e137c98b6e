#pragma once

#include "trainer/data/features.hpp"
#include "trainer/data/table.hpp"
#include "trainer/data/tally.hpp"

namespace raylite::data {

/// Applies an encoding, which must outlive it, to rows that hold its `columns`. Errors say what is wrong with "it".
class RowEncoder {
 public:
  RowEncoder(const Encoding& encoding, const TableFiles& table, bool has_labels);

  const std::vector<std::string>& columns() const { return columns_; }

  /// Widens the layout until each of the table's lists fits.
  void make_room(const TableFiles& table, RowLayout& layout) const;
  /// Appends the row's words.
  void encode(const Row& row, const RowLayout& layout, std::vector<int32_t>& words) const;

  // The steps of that, which fitting takes too.
  size_t column_of_number(size_t index) const { return number_columns_[index]; }
  size_t column_of_category(size_t index) const { return sources_[index][0].column; }
  /// Nothing if it is missing.
  std::optional<double> number(const Row& row, size_t column) const;
  std::string_view label_text(const Row& row) const;
  void for_each_value(const Row& row, size_t category, const auto& take) const {
    const size_t column = column_of_category(category);
    const std::string& separator = encoding_.categories[category].separator;
    separator.empty() ? take(lone_value(row, column))
                      : data::for_each_value(text(row, column), separator, std::cref(take));
  }

 private:
  struct Source {
    size_t column;
    const Category* buckets = nullptr;
  };

  size_t place(const std::string& column);
  std::string_view text(const Row& row, size_t column) const;
  std::string_view lone_value(const Row& row, size_t column) const;
  int32_t bucket(const Row& row, const Source& source) const;
  int32_t label(const Row& row) const;
  void write_ids(const Row& row, size_t index, std::span<int32_t> ids) const;

  const Encoding& encoding_;
  std::optional<DecimalMark> decimal_;
  std::vector<std::string> columns_;
  std::optional<size_t> label_column_, group_column_;
  std::vector<size_t> number_columns_;
  std::vector<std::vector<Source>> sources_;
  std::vector<Tally> vocabularies_;
};

/// With one slot for each feature.
RowLayout layout_of(const Encoding& encoding);

}  // namespace raylite::data
