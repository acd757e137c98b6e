#include "base/error.hpp"
#include "base/text.hpp"
#include "trainer/data/row_encoder.hpp"

namespace raylite::data {
namespace {

/// Values that come once share the id for unknown ones, which is thereby trained.
constexpr int default_min_count = 2;

/// Welford's method.
struct Moments {
  void add(double value) {
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }

  double count = 0, mean = 0, squares = 0;
};

/// An even sample of bounded size.
struct Thinned {
  static constexpr size_t most = 200'000;

  void add(double value) {
    if (seen++ % stride == 0) values.push_back(value);
    if (values.size() < most) return;
    std::erase_if(values, [keeps = false](double) mutable { return !(keeps = !keeps); });
    stride *= 2;
  }

  std::vector<double> quantiles(int buckets) {
    std::ranges::sort(values);
    std::vector<double> cuts;
    for (int bucket = 1; bucket < buckets && !values.empty(); ++bucket)
      cuts.push_back(values[values.size() * bucket / buckets]);
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    return cuts.empty() ? std::vector{0.0} : cuts;
  }

  std::vector<double> values;
  size_t seen = 0, stride = 1;
};

std::vector<std::string> most_common_first(const Tally& tally, uint64_t min_count) {
  std::vector<const Tally::Entry*> kept;
  for (const Tally::Entry& entry : tally.entries()) {
    if (entry.count >= min_count) kept.push_back(&entry);
  }
  std::ranges::sort(kept, {}, [](const Tally::Entry* entry) {
    return std::pair<uint64_t, std::string_view>(~entry->count, entry->text);
  });
  std::vector<std::string> texts;
  for (const Tally::Entry* entry : kept) texts.push_back(entry->text);
  return texts;
}

/// The positive one is the larger number, or a word for yes, or else the rarer.
std::pair<std::vector<std::string>, std::vector<std::string>> order_labels(std::vector<Tally::Entry> two) {
  constexpr std::array<std::string_view, 6> words_for_yes{"yes", "y", "true", "t", "positive", "pos"};
  std::ranges::sort(two, {}, [&](const Tally::Entry& label) {
    return std::tuple(number_in(label.text, {}, {}), std::ranges::count(words_for_yes, lower_case(label.text)),
                      ~label.count, label.text);
  });
  return {{two[0].text}, {two[1].text}};
}

int default_dim(const Category& category) {
  if (!category.keys.empty() || category.is_bucketized()) return 0;
  return static_cast<int>(
      std::clamp(std::bit_ceil(static_cast<unsigned>(2 * std::pow(category.rows(), 0.25))), 4U, 64U));
}

}  // namespace

void Encoding::fit(const TableFiles& table) {
  const RowEncoder encoder(*this, table, true);
  std::vector<Moments> moments(numbers.size());
  std::vector<Tally> tallies(categories.size());
  std::vector<Thinned> samples(categories.size());
  Tally labels;
  table.for_each_row(encoder.columns(), [&](const Row& row) {
    for (size_t index = 0; index < numbers.size(); ++index) {
      const size_t column = encoder.column_of_number(index);
      if (const auto value = encoder.number(row, column)) moments[index].add(numbers[index].scaled(*value));
    }
    for (size_t index = 0; index < categories.size(); ++index) {
      const Category& category = categories[index];
      if (const auto value = category.buckets ? encoder.number(row, encoder.column_of_category(index)) : std::nullopt)
        samples[index].add(*value);
      if (category.has_vocabulary() && category.vocabulary.empty())
        encoder.for_each_value(row, index, [&](std::string_view value) { tallies[index].add(value); });
    }
    const std::string_view label = encoder.label_text(row);
    if (positive.empty() && is_missing(label))
      throw Error("its label '{}' looks missing; if it is a class, list the two in data.positive and data.negative",
                  label);
    if (labels.add(label) && labels.entries().size() > 2 && positive.empty()) {
      throw Error(
          "its label '{}' is a third, after '{}' and '{}'; list the spellings of the two in data.positive and "
          "data.negative",
          label, labels.entries()[0].text, labels.entries()[1].text);
    }
  });

  const std::string first_file = table.files.at(0);
  if (labels.entries().empty()) throw Error("{} holds no rows", first_file);
  if (labels.entries().size() == 1)
    throw Error("every row of {} has the label '{}'", first_file, labels.entries()[0].text);
  if (positive.empty()) std::tie(negative, positive) = order_labels(labels.entries());
  for (const auto* spellings : {&negative, &positive}) {
    if (std::ranges::none_of(*spellings,
                             [&](const std::string& label) { return labels.index_of(category_in(label)) >= 0; }))
      throw Error("no row of {} has the label '{}'", first_file, spellings->at(0));
  }
  for (size_t index = 0; Number & number : numbers) {
    const auto [count, mean, squares] = moments[index++];
    if (!std::isfinite(squares))
      throw Error("{}: the numbers in the column '{}' are too large", first_file, number.name);
    std::tie(number.mean, number.deviation) = std::pair(mean, squares > 0 ? std::sqrt(squares / count) : 1);
  }
  for (size_t index = 0; Category & category : categories) {
    if (category.buckets)
      category.boundaries = samples[index].quantiles(*std::exchange(category.buckets, std::nullopt));
    if (category.vocabulary.empty())
      category.vocabulary = most_common_first(tallies[index], category.min_count.value_or(default_min_count));
    category.dim = category.dim.value_or(default_dim(category));
    ++index;
  }
}

}  // namespace raylite::data
