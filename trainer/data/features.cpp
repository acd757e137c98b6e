#include "trainer/data/features.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::data {
namespace {

using Json = nlohmann::json;

/// The fields that fitting leaves.
void for_each_field(auto& category, const auto& field) {
  field("name", category.name);
  field("vocabulary", category.vocabulary);
  field("separator", category.separator);
  field("boundaries", category.boundaries);
  field("keys", category.keys);
}

std::string describe_kind(const Category& category) {
  if (!category.keys.empty()) return "crossed";
  if (category.is_bucketized()) return "bucketized";
  return std::string(category.hash ? "hashed" : "vocabulary") + (category.separator.empty() ? "" : ", multi-hot");
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Encoding::Number, name, is_log, mean, deviation)

std::string Category::table_name() const {
  return keys.empty() ? name + (is_bucketized() ? "_bucket" : "") : join(keys, "_x_");
}

Encoding Encoding::of(const Features& features) {
  Encoding encoding;
  for (const std::string& name : features.numeric) {
    if (std::ranges::count(features.log, name) == 0) encoding.numbers.push_back({name});
  }
  for (const std::string& name : features.log) encoding.numbers.push_back({name, true});
  encoding.categories = features.categorical;
  for (Category category : features.bucketized) {
    if (!category.is_bucketized()) category.buckets = 10;
    encoding.categories.push_back(category);
  }
  encoding.categories.insert(encoding.categories.end(), features.crossed.begin(), features.crossed.end());
  return encoding;
}

std::string Encoding::describe() const {
  std::vector<std::vector<std::string>> rows{{"Feature", "Kind", "Rows", "Dim"}};
  for (const Number& number : numbers)
    rows.push_back({number.name, number.is_log ? "numeric, log" : "numeric", "", ""});
  for (const Category& category : categories)
    rows.push_back({category.table_name(), describe_kind(category), with_commas(category.rows()),
                    std::to_string(category.dim.value())});
  return fmt::format("{}The positive label is '{}', and the negative one '{}'.\n", aligned(rows), positive.at(0),
                     negative.at(0));
}

std::string Encoding::to_json() const {
  Json list = Json::array();
  for (const Category& category : categories) {
    Json& entry = list.emplace_back(Json{{"dim", category.dim.value()}});
    if (category.hash) entry["hash"] = *category.hash;
    for_each_field(category, [&](const char* key, const auto& value) {
      if (!value.empty()) entry[key] = value;
    });
  }
  const Json whole{{"format_version", format_version},
                   {"numbers", numbers},
                   {"categories", list},
                   {"negative", negative},
                   {"positive", positive}};
  return whole.dump() + "\n";
}

Encoding Encoding::from_json(std::string_view text) try {
  const Json whole = Json::parse(text);
  if (const int version = whole.at("format_version"); version > format_version)
    throw Error("it has format version {}, and this raylite reads up to {}", version, format_version);
  Encoding encoding{whole.at("numbers"), {}, whole.at("negative"), whole.at("positive")};
  for (const Json& entry : whole.at("categories")) {
    Category& category = encoding.categories.emplace_back(Category{.dim = entry.at("dim").get<int>()});
    if (entry.contains("hash")) category.hash = std::max(1, entry["hash"].get<int>());
    for_each_field(category, [&](const char* key, auto& value) { value = entry.value(key, value); });
  }
  if (encoding.negative.empty() || encoding.positive.empty()) throw Error("it names no labels");
  return encoding;
} catch (const Json::exception& error) {
  throw Error("it is malformed: {}", error.what());
}

}  // namespace raylite::data
