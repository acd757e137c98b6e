// The values under [features] that are tables of their own.

#include <set>

#include "base/text.hpp"
#include "trainer/job_values.hpp"

namespace raylite::trainer {
namespace {

using data::Category;

void for_each_option(auto& category, const auto& option) {
  const Rule rows{.least = 1, .below = 2e9};
  option("name", category.name, any_value);
  option("keys", category.keys, any_value);
  option("dim", category.dim, Rule{.below = 10'001});
  option("hash", category.hash, rows);
  option("vocabulary", category.vocabulary, a_cell);
  option("min_count", category.min_count, a_count);
  option("separator", category.separator, a_cell);
  option("buckets", category.buckets, Rule{.least = 2, .below = 100'001});
  option("boundaries", category.boundaries, Rule{.least = -1e300});
}

void check(const Category& category, const Rule& rule) {
  const bool is_crossed = std::ranges::count(rule.choices, "keys") > 0;
  if (is_crossed && (category.keys.size() < 2 || !category.hash))
    throw UsageError("needs two or more keys, and a hash, for each cross");
  if (!is_crossed && category.name.empty()) throw UsageError("needs a name for each feature");
  const std::array ways{category.hash.has_value(), !category.vocabulary.empty(), category.min_count.has_value(),
                        category.buckets.has_value(), !category.boundaries.empty()};
  if (std::ranges::count(ways, true) > 1)
    throw UsageError("gives '{}' two ways to find its ids; keep one", category.name);
  if (std::ranges::adjacent_find(category.boundaries, std::greater_equal()) != category.boundaries.end())
    throw UsageError("needs rising boundaries for '{}'", category.name);
  std::set<std::string_view> values;
  for (const std::string& value : category.vocabulary) {
    if (!values.insert(data::category_in(value)).second)
      throw UsageError("has '{}' twice in the vocabulary of '{}'", value, category.name);
  }
}

Category read_category(const toml::node& node, const Rule& rule, std::string_view name) {
  Category category{std::string(name)};
  if (node.is_string() && name.empty())
    category.name = node.as_string()->get();
  else if (!node.is_table())
    throw UsageError("must hold a table of options for each feature, such as {{ dim = 8 }}");
  const toml::table none;
  for (const auto& entry : node.is_table() ? *node.as_table() : none) {
    const std::string key(entry.first.str());
    if (std::ranges::count(rule.choices, key) == 0)
      throw UsageError("has the unknown option '{}'; {}", key, suggest(key, rule.choices));
    try {
      for_each_option(category, [&](std::string_view option, auto& field, const Rule& limits) {
        if (option == key) read_value({entry.second}, limits, field);
      });
    } catch (const UsageError& error) {
      throw UsageError("has a {} that {}", key, error.what());
    }
  }
  check(category, rule);
  return category;
}

}  // namespace

void read_value(const Given& given, const Rule& rule, std::vector<Category>& categories) {
  categories.clear();
  if (const auto* table = given.node.as_table()) {
    for (const auto& [name, options] : *table) categories.push_back(read_category(options, rule, name.str()));
  } else if (const auto* list = given.node.as_array()) {
    for (const toml::node& element : *list) categories.push_back(read_category(element, rule, {}));
  } else {
    categories.push_back(read_category(given.node, rule, {}));
  }
}

std::string to_literal(const std::vector<Category>& categories, const Rule&) {
  std::string text;
  for (const Category& category : categories) {
    std::vector<std::string> options;
    for_each_option(category, [&](std::string_view key, const auto& field, const Rule& rule) {
      if (const std::string value = to_literal(field, rule); !value.empty())
        options.push_back(fmt::format("{} = {}", key, value));
    });
    text += fmt::format("  {{ {} }},\n", join(options));
  }
  return text.empty() ? text : fmt::format("[\n{}]", text);
}

void check_features(const Job& job) {
  std::set<std::string> tables;
  const auto encoding = data::Encoding::of(job.features);
  std::vector<std::string> columns;
  for (const auto& number : encoding.numbers) columns.push_back(number.name);
  for (const Category& category : encoding.categories) {
    if (!tables.insert(category.table_name()).second)
      throw UsageError("the feature '{}' is declared twice", category.table_name());
    columns.push_back(category.name);
    columns.insert(columns.end(), category.keys.begin(), category.keys.end());
    for (const Category& list : job.features.categorical) {
      if (!list.separator.empty() && std::ranges::count(category.keys, list.name) > 0)
        throw UsageError("the multi-hot feature '{}' cannot be crossed", list.name);
    }
  }
  if (std::ranges::count(columns, lower_case(job.data.label_key), lower_case) > 0)
    throw UsageError("the label '{}' cannot also be a feature", job.data.label_key);
  if (job.data.positive.empty() != job.data.negative.empty() ||
      std::ranges::find_first_of(job.data.positive, job.data.negative, {}, data::category_in, data::category_in) !=
          job.data.positive.end())
    throw UsageError("data.positive and data.negative go together, and must differ");
}

}  // namespace raylite::trainer
