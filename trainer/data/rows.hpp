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
  bool is_parted_by_semicolons = false;  ///< As spreadsheets do where the comma is the decimal mark.
};
using RowTaker = std::function<void(const Row&)>;

struct RowFormat {
  bool are_records = false;
  std::vector<std::string> columns;  ///< Of a CSV file that has no header.
  std::string label;                 ///< Such a file may lack this one, if it is not wanted.
};

std::vector<fs::path> find_tables(const fs::path& folder, const std::string& pattern, const RowFormat& format);

/// The names of all of a file's columns.
std::vector<std::string> columns_of(const fs::path& file, const RowFormat& format);

/// Gives `take` the `wanted` cells of each row. An error, of `take`'s too, names the file and the line.
void for_each_row(const fs::path& file, const RowFormat& format, const std::vector<std::string>& wanted,
                  const RowTaker& take);

}  // namespace raylite::data
