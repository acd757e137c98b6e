#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

namespace raylite {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= to.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[j - 1]));
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

void take_lines(std::string& text, const std::function<void(std::string_view)>& take) {
  std::string_view rest = text;
  for (size_t end = 0; (end = rest.find_first_of("\r\n")) != std::string_view::npos; rest.remove_prefix(end + 1)) {
    if (end > 0 || rest[0] == '\n') take(rest.substr(0, end));
    if (rest.substr(end).starts_with("\r\n")) ++end;
  }
  text.erase(0, text.size() - rest.size());
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

std::string replace_all(std::string text, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const auto& part : parts) joined.append(&part == parts.data() ? "" : separator).append(part);
  return joined;
}

std::optional<int> parse_int(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string with_commas(long long number) {
  return fmt::format("{}{}", number < 0 ? "-" : "", fmt::group_digits(std::abs(number)));
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  const auto width_of = [](const std::string& cell) {
    return std::ranges::count_if(cell, [](char byte) { return (byte & 0xC0) != 0x80; });
  };
  std::vector<ptrdiff_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column)
      line.append(row[column]).append(widths[column] - width_of(row[column]) + 2, ' ');
    table.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return table;
}

std::string suggest(std::string_view unknown, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  const auto distance = [&](const std::string& name) { return edit_distance(unknown, name); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (2 * distance(nearest) <= std::max(unknown.size(), nearest.size())) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return "the choices are " + join(known);
}

}  // namespace raylite
