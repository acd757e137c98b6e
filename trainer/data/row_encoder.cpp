#include "trainer/data/row_encoder.hpp"

#include <nlohmann/json.hpp>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace raylite::data {
namespace {

constexpr int most_values_in_a_cell = 1000;

std::string shortened(std::string_view cell) {
  return replace_all(std::string(cell.substr(0, 60)), {&list_separator, 1}, ", ");
}

}  // namespace

RowLayout layout_of(const Encoding& encoding) {
  return {std::max<int>(1, encoding.numbers.size()), std::vector(encoding.categories.size(), 1)};
}

RowEncoder::RowEncoder(const Encoding& encoding, const TableFiles& table, bool has_labels)
    : encoding_(encoding), decimal_(table.decimal), vocabularies_(encoding.categories.size()) {
  if (has_labels) label_column_ = place(table.format.label);
  if (has_labels && !table.group.empty()) group_column_ = place(table.group);
  for (const Encoding::Number& number : encoding.numbers) number_columns_.push_back(place(number.name));
  for (auto vocabulary = vocabularies_.begin(); const Category& category : encoding.categories) {
    auto& sources = sources_.emplace_back();
    if (category.keys.empty()) sources.push_back({place(category.name), &category});
    for (const std::string& key : category.keys) {
      const auto buckets = std::ranges::find_if(encoding.categories, [&](const Category& other) {
        return lower_case(other.name) == lower_case(key) && other.is_bucketized();
      });
      sources.push_back({place(key), buckets == encoding.categories.end() ? nullptr : &*buckets});
    }
    for (const std::string& value : category.vocabulary) vocabulary->add(category_in(value));
    ++vocabulary;
  }
}

size_t RowEncoder::place(const std::string& column) {
  if (std::ranges::count(columns_, column) == 0) columns_.push_back(column);
  return std::ranges::find(columns_, column) - columns_.begin();
}

std::string_view RowEncoder::text(const Row& row, size_t column) const try {
  const std::string_view cell = row.cells[column];
  if (std::ranges::any_of(cell, [](char letter) { return (letter & 0x80) != 0; }))
    std::ignore = nlohmann::json(cell).dump();
  return cell;
} catch (const nlohmann::json::type_error&) {
  throw Error("its '{}' is not UTF-8; save the file as that", columns_[column]);
}

std::string_view RowEncoder::lone_value(const Row& row, size_t column) const {
  const std::string_view cell = text(row, column);
  if (cell.find(list_separator) != std::string_view::npos)
    throw Error("its '{}' holds several values; give that feature a separator", columns_[column]);
  return category_in(cell);
}

std::optional<double> RowEncoder::number(const Row& row, size_t column) const {
  const std::string_view cell = row.cells[column];
  if (const auto value = number_in(cell, row, decimal_); value || is_missing(cell)) return value;
  throw Error("its '{}' is '{}', which is not a plain number; {}", columns_[column], shortened(text(row, column)),
              cell.find_first_of(",.") != std::string_view::npos && !decimal_
                  ? "set data.decimal to \".\" or \",\", or declare the column as categorical"
                  : "mend it, or declare the column as categorical");
}

std::string_view RowEncoder::label_text(const Row& row) const {
  const std::string_view label = lone_value(row, label_column_.value());
  if (label.empty()) throw Error("its label is empty");
  return label;
}

int32_t RowEncoder::label(const Row& row) const {
  const std::string_view given = label_text(row);
  const auto is_given = [&](const std::string& spelling) { return category_in(spelling) == given; };
  if (std::ranges::any_of(encoding_.negative, is_given)) return 0;
  if (std::ranges::any_of(encoding_.positive, is_given)) return 1;
  throw Error("its label is '{}', not '{}' or '{}'; list the spellings of the two in data.positive and data.negative",
              shortened(given), join(encoding_.negative, "', '"), join(encoding_.positive, "', '"));
}

int32_t RowEncoder::bucket(const Row& row, const Source& source) const {
  const std::vector<double>& boundaries = source.buckets->boundaries;
  const auto value = number(row, source.column);
  return value ? static_cast<int32_t>(std::ranges::upper_bound(boundaries, *value) - boundaries.begin())
               : source.buckets->rows() - 1;
}

void RowEncoder::write_ids(const Row& row, size_t index, std::span<int32_t> ids) const {
  const Category& category = encoding_.categories[index];
  if (category.is_bucketized()) {
    ids[0] = bucket(row, sources_[index][0]);
  } else if (!category.keys.empty()) {
    uint64_t hash = 0;
    for (const Source& key : sources_[index])
      hash = key.buckets == nullptr ? stable_hash(lone_value(row, key.column), hash)
                                    : stable_hash(bytes_of(bucket(row, key)), hash);
    ids[0] = static_cast<int32_t>(hash % category.rows());
  } else {
    for_each_value(row, index, [&](std::string_view value) {
      if (ids.empty()) throw Error("it has changed since it was first read");
      ids[0] = category.hash ? static_cast<int32_t>(stable_hash(value) % *category.hash)
                             : vocabularies_[index].index_of(value) + 1;
      ids = ids.subspan(1);
    });
  }
}

void RowEncoder::make_room(const TableFiles& table, RowLayout& layout) const {
  const auto& categories = encoding_.categories;
  if (std::ranges::all_of(categories, &std::string::empty, &Category::separator)) return;
  table.for_each_row(columns_, [&](const Row& row) {
    for (size_t index = 0; index < categories.size(); ++index) {
      int count = 0;
      if (!categories[index].separator.empty()) for_each_value(row, index, [&](std::string_view) { ++count; });
      if (count > most_values_in_a_cell)
        throw Error("its '{}' is over the limit of 1,000 values", categories[index].name);
      layout.id_slots[index] = std::max(layout.id_slots[index], count);
    }
  });
}

void RowEncoder::encode(const Row& row, const RowLayout& layout, std::vector<int32_t>& words) const {
  const std::string_view group = group_column_ ? lone_value(row, *group_column_) : "";
  if (group_column_ && group.empty()) throw Error("its '{}' is empty", columns_[*group_column_]);
  const auto halves = std::bit_cast<std::array<int32_t, 2>>(stable_hash(group));
  words.insert(words.end(), {label_column_ ? label(row) : 0, halves[0], halves[1]});
  for (size_t index = 0; const Encoding::Number& scale : encoding_.numbers) {
    const auto value = number(row, number_columns_[index++]);
    const auto standardized = static_cast<float>(value ? (scale.scaled(*value) - scale.mean) / scale.deviation : 0);
    if (!std::isfinite(standardized)) throw Error("its '{}' is too large", scale.name);
    words.push_back(std::bit_cast<int32_t>(standardized));
  }
  if (encoding_.numbers.empty()) words.push_back(0);
  for (size_t index = 0; const int slots : layout.id_slots) {
    words.resize(words.size() + slots, -1);
    write_ids(row, index++, std::span(words).last(slots));
  }
}

}  // namespace raylite::data
