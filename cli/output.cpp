#include "cli/output.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace raylite::cli {

void print_json(const Json& value) { print_line(value.dump(-1, ' ', false, Json::error_handler_t::replace)); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) line += fmt::format("{:{}}  ", row[column], widths[column]);
    print_line(trim(line));
  }
}

}  // namespace raylite::cli
