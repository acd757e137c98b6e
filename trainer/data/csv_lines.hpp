#pragma once

#include <memory>
#include <span>
#include <vector>

#include "trainer/data/gzip.hpp"

struct csv_parser;

namespace raylite::data {

/// A CSV file's rows with a given separator, less those that are empty. Errors say what is wrong with "it".
class CsvLines {
 public:
  CsvLines(const fs::path& file, char separator);

  /// False at the end.
  bool next();
  std::span<const std::string_view> cells() const { return cells_; }
  /// Where the row starts, from 1.
  size_t line() const { return first_line_; }

 private:
  std::string_view next_line();
  bool parse_row();

  GzipReader file_;
  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  std::string block_;
  size_t position_ = 0;
  size_t lines_ = 0;
  size_t first_line_ = 0;
  bool has_row_ = false;
  std::string text_;
  std::vector<size_t> ends_;
  std::vector<std::string_view> cells_;
};

}  // namespace raylite::data
