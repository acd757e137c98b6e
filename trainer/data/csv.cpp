#include "trainer/data/csv.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trainer/data/cells.hpp"
#include "trainer/data/csv_lines.hpp"

namespace raylite::data {
namespace {

using Names = std::vector<std::string>;
using Cells = std::span<const std::string_view>;

constexpr size_t most_rows_before_table = 20;
constexpr size_t rows_sampled = 1000;

bool is_same_name(std::string_view first, std::string_view second) {
  return first.size() == second.size() && lower_case(std::string(first)) == lower_case(std::string(second));
}

size_t count_named(const auto& cells, const Names& names) {
  return std::ranges::count_if(names, [&](const std::string& name) {
    return std::ranges::any_of(cells, [&](std::string_view cell) { return is_same_name(cell, name); });
  });
}

size_t used_width(Cells cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells.size();
}

struct Layout {
  char separator = 0;
  Names columns;
  size_t first_line = 0;  ///< Of the header, or else of the first row. Titles may come before it.
  bool has_header = false;
  size_t evidence = 0;
};

/// What the table would be if this row began it.
Layout layout_from(Cells cells, const RowFormat& format, const Names& wanted) {
  const Names& stated = format.columns;
  const size_t named = count_named(cells, stated.empty() ? wanted : stated);
  if (stated.empty() ? named > 0 : 2 * named > stated.size()) {
    return {.columns = {cells.begin(), cells.begin() + static_cast<ptrdiff_t>(used_width(cells))},
            .has_header = true,
            .evidence = named * 1000 + std::min<size_t>(used_width(cells), 999)};
  }
  Names columns = stated;
  if (cells.size() + 1 == stated.size() && count_named(wanted, {format.label}) == 0)
    std::erase_if(columns, [&](const std::string& name) { return is_same_name(name, format.label); });
  // Only a lone cell is taken for a title, so that a first row that is short is an error like any other.
  const bool is_row = !stated.empty() && (used_width(cells) > 1 || columns.size() == cells.size());
  const bool fits = cells.size() >= columns.size() && used_width(cells) <= columns.size();
  return {.columns = columns, .evidence = !is_row ? 0U : (fits ? 2U : 1U)};
}

Layout find_layout(const fs::path& file, const RowFormat& format, const Names& wanted) {
  Layout best;
  Names widest;
  for (const char separator : {',', '\t', ';', '|'}) {
    CsvLines lines(file, separator);
    try {
      for (size_t row = 0; row < most_rows_before_table && lines.next(); ++row) {
        if (lines.cells().size() > widest.size()) widest.assign(lines.cells().begin(), lines.cells().end());
        Layout layout = layout_from(lines.cells(), format, wanted);
        layout.separator = separator;
        layout.first_line = lines.line();
        if (layout.evidence > best.evidence) best = layout;
        if (layout.evidence > 0 && !format.columns.empty()) break;
      }
    } catch (const Error& error) {  // With the wrong separator, quotes may seem not to close.
      if (separator == ',' && widest.empty()) throw Error("{}:{}: {}", file.string(), lines.line(), error.what());
    }
  }
  if (best.evidence > 0) return best;
  if (widest.empty()) throw Error("{} is empty", file.string());
  if (!format.columns.empty())
    throw Error("{} has no commas, tabs, semicolons or bars between its cells", file.string());
  throw Error("{} has no header with the column '{}' (data.columns can stand for a header); {}", file.string(),
              wanted.at(0), suggest(wanted[0], widest));
}

/// Calls `look` with each of the table's first rows.
void sample(const fs::path& file, const Layout& layout, const auto& look) try {
  CsvLines lines(file, layout.separator);
  for (size_t count = 0; count < rows_sampled && lines.next(); ++count) {
    if (lines.line() >= layout.first_line) look(lines.cells());
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading it will name the line.
}

Row::Marks marks_in(const fs::path& file, const Layout& layout) {
  if (layout.separator != ';') return Row::Marks::point;
  bool has_points = false;
  sample(file, layout, [&](Cells cells) { has_points = has_points || std::ranges::any_of(cells, has_decimal_point); });
  return has_points ? Row::Marks::either : Row::Marks::comma;
}

/// A headless file that is a cell short is taken to lack its label. If it lacks another, the label is near its place.
void check_label_is_absent(const fs::path& file, const Layout& layout, const RowFormat& format) {
  if (layout.has_header || layout.columns.size() == format.columns.size()) return;
  const size_t place = std::ranges::mismatch(layout.columns, format.columns).in1 - layout.columns.begin();
  for (size_t near = std::max<size_t>(place, 1) - 1; near <= place; ++near) {
    bool are_labels = true;
    sample(file, layout, [&](Cells cells) {
      are_labels = are_labels && near < cells.size() && std::ranges::count(format.labels, cells[near]) > 0;
    });
    if (are_labels)
      throw Error("{} lacks a column, but its cell {} looks like the label; give it a header", file.string(), near + 1);
  }
}

/// Capitals count only where they must.
size_t index_of(const std::string& name, const Names& columns) {
  const bool is_exact = std::ranges::count(columns, name) > 0;
  const auto matches = [&](const std::string& column) {
    return is_exact ? column == name : is_same_name(column, name);
  };
  const auto count = std::ranges::count_if(columns, matches);
  if (count == 0) throw Error("it has no column '{}'; {}", name, suggest(name, columns));
  if (count > 1) throw Error("it has {} columns named '{}'", count, name);
  return std::ranges::find_if(columns, matches) - columns.begin();
}

}  // namespace

Names csv_columns(const fs::path& file, const RowFormat& format) {
  Names columns = find_layout(file, format, {format.label}).columns;
  std::erase(columns, "");  // As pandas heads its index.
  return columns;
}

void for_each_csv_row(const fs::path& file, const RowFormat& format, const Names& wanted, const RowTaker& take) {
  const Layout layout = find_layout(file, format, wanted);
  const size_t width = layout.columns.size();
  check_label_is_absent(file, layout, format);
  const Row::Marks marks = marks_in(file, layout);
  CsvLines lines(file, layout.separator);
  try {
    while (lines.line() < layout.first_line) lines.next();
    std::vector<size_t> places;
    for (const std::string& name : wanted) places.push_back(index_of(name, layout.columns));
    std::vector<std::string_view> cells(wanted.size());
    do {
      const Cells all = lines.cells();
      if (all.size() < width || used_width(all) > width)
        throw Error("it has {}, but there are {}", counted(all.size(), "cell"), counted(width, "column"));
      if (layout.has_header && std::ranges::equal(all.first(width), layout.columns, is_same_name))
        continue;  // Also where files were joined.
      std::ranges::transform(places, cells.begin(), [&](size_t place) { return all[place]; });
      take({cells, &file, lines.line(), marks});
    } while (lines.next());
  } catch (const Error& error) {
    throw Error("{}:{}: {}", file.string(), lines.line(), error.what());
  }
}

}  // namespace raylite::data
