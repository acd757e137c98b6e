#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/files.hpp"

/// Tabular files as rows of text, whatever their format.
namespace raylite::data {

/// Parts the values of a TFRecord's list, within one cell.
inline constexpr char list_separator = '\x1F';

struct Row {
  std::span<const std::string_view> cells;
  const fs::path* file = nullptr;
  size_t line = 0;  ///< Or the record's number.

  /// Spreadsheets part cells with semicolons where the comma is the decimal mark, and the point groups thousands.
  enum class Marks : uint8_t { point, comma, either };
  Marks marks = Marks::point;
};
using RowTaker = std::function<void(const Row&)>;

struct RowFormat {
  bool are_records = false;
  std::vector<std::string> columns;  ///< Of a CSV file that has no header.
  std::string label;                 ///< Such a file may lack this one, if it is not wanted.
  std::vector<std::string> labels;   ///< Their spellings, by which it is told that it does not.
};

std::vector<fs::path> find_tables(const fs::path& folder, const std::string& pattern, const RowFormat& format);

/// The names of the columns that any of the files has, sorted.
std::vector<std::string> columns_of(std::span<const fs::path> files, const RowFormat& format);

/// Gives `take` the `wanted` cells of each row. An error, of `take`'s too, names the file and the line.
void for_each_row(std::span<const fs::path> files, const RowFormat& format, const std::vector<std::string>& wanted,
                  const RowTaker& take);

}  // namespace raylite::data
