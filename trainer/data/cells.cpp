#include "trainer/data/cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace raylite::data {
namespace {

constexpr std::string_view digits = "0123456789";

std::optional<double> parse(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? std::optional(value)
                                                                                          : std::nullopt;
}

bool are_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

/// Whether `mark` parts a whole number into thousands.
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  for (; whole.size() > 4 && whole[whole.size() - 4] == mark && are_digits(whole.substr(whole.size() - 3));)
    whole.remove_suffix(4);
  return whole.size() <= 3 && are_digits(whole) && whole[0] != '0';
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 9> words{"?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"};
  if (cell.empty()) return true;
  return cell.size() <= 4 && digits.find(cell.back()) == std::string_view::npos &&
         std::ranges::count(words, lower_case(std::string(cell))) > 0;
}

std::optional<double> number_in(std::string_view cell, const Row& row, std::optional<DecimalMark> mark) {
  if (!mark && row.marks == Row::Marks::comma && cell.find('.') != std::string_view::npos && !has_decimal_point(cell))
    return std::nullopt;
  if (const auto plain = mark == DecimalMark::comma ? std::nullopt : parse(cell)) return plain;
  std::string text(cell);
  if (mark) {
    const auto [decimal, grouping] = mark == DecimalMark::comma ? std::pair(',', ".") : std::pair('.', ",");
    if (cell.find(grouping) != std::string_view::npos && !is_grouped(cell.substr(0, cell.find(decimal)), *grouping))
      return std::nullopt;
    text = replace_all(text, grouping, "");
  }
  return parse(mark == DecimalMark::comma || (!mark && row.marks != Row::Marks::point) ? replace_all(text, ",", ".")
                                                                                       : text);
}

bool resembles_number(std::string_view cell) {
  // With the bytes of the euro, pound, minus and no-break signs.
  constexpr std::string_view letters = "0123456789.,' %$()€£−\u00A0\u202F";
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (std::ranges::count(cell, '.') > 1 && !is_grouped(cell.substr(0, cell.find(',')), '.'))
    return false;  // A date, or a version.
  return cell.find_first_not_of(letters) == std::string_view::npos &&
         cell.find_first_of(digits) != std::string_view::npos;
}

bool has_decimal_point(std::string_view cell) {
  return cell.find('.') != std::string_view::npos && !is_grouped(cell, '.') && parse(cell);
}

std::string_view category_in(std::string_view cell) {
  if (!cell.ends_with(".0") && !cell.ends_with(",0")) return cell;
  const std::string_view whole = cell.substr(0, cell.size() - 2);
  return are_digits(whole.substr(whole.starts_with('-') ? 1 : 0)) ? whole : cell;
}

void for_each_value(std::string_view cell, std::string_view separator,
                    const std::function<void(std::string_view)>& take) {
  if (cell.find(list_separator) != std::string_view::npos) separator = {&list_separator, 1};
  while (!cell.empty()) {
    const size_t end = std::min(cell.find(separator), cell.size());
    if (const std::string_view value = trim(cell.substr(0, end)); !value.empty()) take(category_in(value));
    cell.remove_prefix(std::min(end + separator.size(), cell.size()));
  }
}

}  // namespace raylite::data
