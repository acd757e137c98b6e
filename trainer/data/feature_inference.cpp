// Guesses only where a column leaves no doubt, since a number taken for a category would still train, but badly.

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/data/features.hpp"
#include "trainer/data/tally.hpp"

namespace raylite::data {
namespace {

/// Enough to tell each kind of column.
constexpr size_t most_distinct = 10'000;
/// Counts and amounts have values this many deviations above their mean, and train better as logarithms.
constexpr double long_tail = 10;

bool is_named_as_id(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "id" || lower.ends_with("_id") || lower.ends_with(" id") || lower.ends_with("-id") ||
         name.ends_with("Id") || (name.ends_with("ID") && name[name.size() - 3] == lower[name.size() - 3]);
}

struct Column {
  void add(std::string_view cell, std::optional<double> number) {
    if (is_missing(cell)) return;
    if (const size_t end = cell.find(list_separator); end != std::string_view::npos) {
      is_list = true;
      has_fractions = has_fractions || has_decimal_point(cell.substr(0, end));
    }
    ++filled;
    if (number) {
      ++numbers;
      sum += *number;
      squares += *number * *number;
      largest = std::max(largest, *number);
    }
    if (distinct.entries().size() == most_distinct) return;
    ++tallied;
    if (distinct.add(cell))
      ++(number ? distinct_numbers : (resembles_number(cell) ? distinct_near_numbers : distinct_words));
  }

  /// A few odd cells among numbers are mistakes, which reading it will then name.
  bool is_numeric() const {
    return 10 * distinct_words <= distinct_numbers + distinct_near_numbers ||
           (distinct_words <= distinct_numbers && 20 * (filled - numbers) <= filled);
  }

  bool has_long_tail() const {
    const double mean = sum / static_cast<double>(numbers);
    return numbers > 1 && largest - mean > long_tail * std::sqrt(squares / static_cast<double>(numbers) - mean * mean);
  }

  Tally distinct;
  size_t filled = 0, tallied = 0, numbers = 0;
  size_t distinct_numbers = 0, distinct_near_numbers = 0, distinct_words = 0;
  double sum = 0, squares = 0, largest = 0;
  bool is_list = false, has_fractions = false;
};

}  // namespace

Features infer_features(const TableFiles& table) {
  std::vector names = columns_of(table.files, table.format);
  std::erase_if(names, [&](const std::string& name) {
    return lower_case(name) == lower_case(table.format.label) || lower_case(name) == lower_case(table.group);
  });
  if (names.empty()) throw Error("{} has no column beside its label", table.files[0].string());
  std::vector<Column> columns(names.size());
  std::vector wanted = names;
  wanted.push_back(table.format.label);
  table.for_each_row(wanted, [&](const Row& row) {
    for (auto cell = row.cells.begin(); Column & column : columns) {
      column.add(*cell, number_in(*cell, row, table.decimal));
      ++cell;
    }
  });

  Features features;
  for (auto name = names.begin(); const Column& column : columns) {
    const bool is_numeric = column.is_numeric() && !column.is_list && !is_named_as_id(*name);
    if (column.has_fractions)
      throw Error("the feature '{}' holds lists of fractions, which are not supported; declare [features] without it",
                  *name);
    if (column.filled == 0) {
      log::info("the column '{}' is left out, as it is empty", *name);
    } else if (is_numeric) {
      (column.has_long_tail() ? features.log : features.numeric).push_back(*name);
    } else if (!column.is_list && column.tallied > 20 && column.distinct.entries().size() == column.tallied) {
      log::info("the column '{}' is left out, as none of its values comes twice", *name);
    } else {
      features.categorical.push_back({.name = *name, .separator = column.is_list ? "|" : ""});
    }
    ++name;
  }
  if (features.empty()) throw Error("no column of {} can be a feature", table.files[0].string());
  return features;
}

}  // namespace raylite::data
