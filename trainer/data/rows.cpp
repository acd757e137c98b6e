#include "trainer/data/rows.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trainer/data/csv.hpp"
#include "trainer/data/example.hpp"
#include "trainer/data/shards.hpp"
#include "trainer/data/tfrecord.hpp"

namespace raylite::data {
namespace {

/// A record leaves out what it has no value for, so one does not show all the keys.
constexpr size_t records_with_all_keys = 1000;

bool is_named_as_csv(const fs::path& file) {
  constexpr std::array<std::string_view, 5> extensions{".csv", ".tsv", ".txt", ".data", ""};
  const fs::path name = lower_case(file.filename());
  return !name.string().starts_with('_') &&
         std::ranges::count(extensions, (name.extension() == ".gz" ? name.stem() : name).extension().string()) > 0;
}

std::vector<std::string> keys_in(const fs::path& file) {
  std::set<std::string> keys;
  size_t count = 0;
  for_each_record(file, [&](std::string_view record) {
    for (std::string& key : Example(record).keys()) keys.insert(std::move(key));
    return ++count < records_with_all_keys;
  });
  return {keys.begin(), keys.end()};
}

void for_each_example(std::span<const fs::path> files, const std::vector<std::string>& wanted, const RowTaker& take) {
  std::vector<std::string> texts(wanted.size());
  std::vector<std::string_view> cells(wanted.size());
  std::set<size_t> unseen;
  for (size_t column = 0; column < wanted.size(); ++column) unseen.insert(column);
  for (const fs::path& file : files) {
    Row row{cells, &file};
    for_each_record(file, [&](std::string_view record) {
      const Example example(record);
      for (size_t column = 0; column < wanted.size(); ++column) {
        if (example.read_text(wanted[column], list_separator, texts[column])) unseen.erase(column);
        cells[column] = texts[column];
      }
      ++row.line;
      take(row);
      return true;
    });
  }
  if (!unseen.empty())
    throw Error("{} has no feature '{}', only {}", files[0].string(), wanted[*unseen.begin()], join(keys_in(files[0])));
}

}  // namespace

std::vector<fs::path> find_tables(const fs::path& folder, const std::string& pattern, const RowFormat& format) {
  return format.are_records ? find_record_files(folder, pattern) : find_shards(folder, pattern, "CSV", is_named_as_csv);
}

std::vector<std::string> columns_of(std::span<const fs::path> files, const RowFormat& format) {
  std::map<std::string, std::string> names;
  for (const fs::path& file : files) {
    for (const std::string& name : format.are_records ? keys_in(file) : csv_columns(file, format))
      names.emplace(format.are_records ? name : lower_case(name), name);
  }
  std::vector<std::string> sorted;
  for (const auto& [key, name] : names) sorted.push_back(name);
  return sorted;
}

void for_each_row(std::span<const fs::path> files, const RowFormat& format, const std::vector<std::string>& wanted,
                  const RowTaker& take) {
  if (format.are_records) return for_each_example(files, wanted, take);
  for (const fs::path& file : files) for_each_csv_row(file, format, wanted, take);
}

}  // namespace raylite::data
