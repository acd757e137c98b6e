#include "base/text.hpp"
#include "tests/support/images.hpp"
#include "tests/support/jobs.hpp"
#include "trainer/data/row_encoder.hpp"

namespace {

using Grid = std::vector<std::vector<std::string>>;

struct Encoded {
  data::Encoding encoding;
  std::vector<int32_t> words;
};

Encoded encode(std::string_view bytes, data::TableFiles table = {}, std::optional<data::Encoding> fitted = {}) {
  const TemporaryFolder folder;
  table.files = {folder.write("table.csv", bytes)};
  table.format.label = "label";
  Encoded result{fitted ? *fitted : data::Encoding::of(data::infer_features(table))};
  if (!fitted) result.encoding.fit(table);
  const data::RowEncoder encoder(result.encoding, table, true);
  data::RowLayout layout = data::layout_of(result.encoding);
  encoder.make_room(table, layout);
  table.for_each_row(encoder.columns(), [&](const data::Row& row) { encoder.encode(row, layout, result.words); });
  return result;
}

Grid clean_grid() {
  Random random(1);
  Grid grid{{"price", "city", "label", "count"}};
  for (int row = 0; row < 60; ++row) {
    grid.push_back({fmt::format("{:.2f}", random.real(-9, 9)),
                    random.pick({"Zürich", "a, b; c", "5\" disk", "two\nlines", ""}), random.pick({"0", "1"}),
                    row % 7 == 3 ? "" : std::to_string(random.between(0, 99))});
  }
  return grid;
}

std::string saved(const Grid& grid, const std::string& separator = ",", const std::string& end = "\n",
                  bool quotes_all = false) {
  std::string text;
  for (std::vector row : grid) {
    for (std::string& cell : row) {
      if (quotes_all || cell.find_first_of("\"\n" + separator.substr(0, 1)) != std::string::npos)
        cell = fmt::format("\"{}\"", replace_all(cell, "\"", "\"\""));
    }
    for (const std::string& cell : row) text.append(&cell == row.data() ? "" : separator).append(cell);
    text += end;
  }
  return text;
}

}  // namespace

TEST_CASE("a table means the same however it is saved") {
  const Encoded clean = encode(saved(clean_grid()));
  REQUIRE(clean.encoding.numbers.size() == 2);
  REQUIRE(clean.encoding.categories.at(0).vocabulary.size() == 5);
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Grid grid = clean_grid();
    const std::string separator = random.pick({",", ", ", ";", "\t", "|"});
    const std::string end = random.pick({"\n", "\r\n", "\r", "\n\n"});
    const std::string missing = random.pick({"", "NA", "?", "\\N"});
    const bool has_commas = separator == ";" && random.chance();
    const bool is_reversed = random.chance();
    const bool has_floats = random.chance();
    for (auto& row : std::span(grid).subspan(1)) {
      if (has_commas) row[0] = replace_all(row[0], ".", ",");
      if (has_floats) row[2] += ".0";
      if (row[3].empty()) row[3] = missing;
    }
    for (auto& row : is_reversed ? std::span(grid) : std::span(grid).first(0)) std::ranges::reverse(row);

    data::TableFiles table;
    if (random.chance(0.3)) table.format.columns = grid[0];
    if (table.format.columns.empty() && random.chance(0.3)) grid.insert(grid.begin() + 30, std::vector(grid[0]));
    if (!table.format.columns.empty() && random.chance()) grid.erase(grid.begin());
    if (random.chance(0.3)) grid.insert(grid.begin() + 10, {"", "", "", ""});
    if (random.chance(0.3)) grid.insert(grid.begin(), {"Sales in 2026"});
    std::string text = saved(grid, separator, end, random.chance());
    if (random.chance(0.3)) text.resize(text.size() - end.size());
    if (random.chance(0.3)) text.insert(0, "\xEF\xBB\xBF");
    CAPTURE(seed, text.substr(0, 200));
    CHECK((encode(random.chance(0.2) ? gzipped(text) : text, table).words == clean.words));
  }
}

TEST_CASE("a table that is wrong or ambiguous is refused with its line and the cause") {
  std::string good = "x,label\n";
  for (int row = 0; row < 30; ++row) good += fmt::format("{},{}\n", row, row % 2);
  CHECK_THROWS_WITH(encode(good + "1,0,2\n"), Says("table.csv:32: it has 3 cells, but there are 2 columns"));
  CHECK_THROWS_WITH(encode(good + "\n1\n"), Says("table.csv:33: it has 1 cell"));
  CHECK_THROWS_WITH(encode(good + "l2,0\n"), Says(":32: its 'x' is 'l2', which is not a plain number"));
  CHECK_THROWS_WITH(encode(good + "\"1,234\",0\n"), Says(":32:") && Says("data.decimal"));
  CHECK_THROWS_WITH(encode(good + "1,yes\n"), Says(":32: its label 'yes' is a third"));
  CHECK_THROWS_WITH(encode(good + "1,\n"), Says(":32: its label is empty"));
  CHECK_THROWS_WITH(encode(good + "\"1,0\n2,1\n"), Says(":32: it opens a quote"));
  CHECK_THROWS_WITH(encode("x,label\n1,0.\n", {}, encode(good).encoding),
                    Says(":2: its label is '0.', not '0' or '1'"));
  CHECK_THROWS_WITH(encode("x;label\n1.234;0\n12;1\n"), Says(":2: its 'x' is '1.234'") && Says("data.decimal"));
  CHECK_THROWS_WITH(encode("x,label\n\"Big\" deal,0\nb,1\n\"a, b\",0\n"), Says(":2: it opens a quote"));
  CHECK_THROWS_WITH(encode(good + "1,?\n"), Says(":32: its label '?' looks missing"));
  CHECK_THROWS_WITH(encode("x,x,label\n1,2,0\n"), Says("2 columns named 'x'"));
  CHECK_THROWS_WITH(encode("x,lable\n1,0\n"), Says("did you mean 'lable'?"));
  CHECK_THROWS_WITH(encode("x,label\nZ\xFCrich,0\nBern,1\n"), Says(":2: its 'x' is not UTF-8"));
  CHECK_THROWS_WITH(encode(std::string("\xFF\xFEx\0,\0", 6)), Says("not UTF-8"));
  CHECK_THROWS_WITH(encode(""), Says("is empty"));
  CHECK_THROWS_WITH(encode(good + std::string(17 << 20, 'x')), Says("limit of 16 MiB"));

  CHECK(encode("x;label\n1.234,5;0\n1;1\n", {.decimal = data::DecimalMark::comma}).encoding.numbers[0].mean == 617.75);
}

TEST_CASE("the positive label is the larger number, a word for yes, or the rarer") {
  const auto positive = [](const char* common, const char* rare) {
    return encode(fmt::format("x,label\n1,{0}\n2,{0}\n3,{1}\n", common, rare)).encoding.positive.at(0);
  };
  CHECK(positive("+1", "-1") == "+1");
  CHECK(positive("True", "False") == "True");
  CHECK(positive("not clicked", "clicked") == "clicked");
}

TEST_CASE("features are learnt from the training rows, and survive the run folder") {
  const std::string text = "age,tags,label\n10,a|b,n\n20,a,y\n30,b | a | rare,n\n,,y\n";
  auto encoding = data::Encoding::of({.numeric = {"age"},
                                      .categorical = {{.name = "tags", .separator = "|"}},
                                      .bucketized = {{.name = "age", .boundaries = {20}}}});
  const TemporaryFolder folder;
  encoding.fit({{folder.write("t.csv", text)}, {.label = "label"}});
  const std::vector words = encode(text, {}, data::Encoding::from_json(encoding.to_json())).words;
  const data::Table table(words, {1, {3, 1}});
  data::Table::Batch batch;
  table.gather(std::array{0U, 1U, 2U, 3U}, batch);
  CHECK(batch.labels == std::vector{0, 1, 0, 1});
  CHECK(relative_error(batch.numbers, std::array{-1.2247449F, 0.0F, 1.2247449F, 0.0F}) < 1e-6);
  CHECK(batch.ids == std::vector{1, 2, -1, 0, 1, -1, -1, 1, 2, 1, 0, 1, -1, -1, -1, 2});
}

TEST_CASE("TFRecords give the same rows as a CSV file") {
  std::string text = "image,label\n";
  std::string records;
  for (int row = 0; row < 9; ++row) {
    text += fmt::format("kind{},{}\n", row % 3, row % 2);
    records += record_of(fmt::format("kind{}", row % 3), row % 2);
  }
  CHECK(encode(gzipped(records), {.format = {.are_records = true}}).words == encode(text).words);
  CHECK_THROWS_WITH(encode(records, {.format = {.are_records = true}}, encode("x,label\n1,0\n2,1").encoding),
                    Says("no feature 'x', only image, label"));
  records[records.size() - 6] ^= 1;
  CHECK_THROWS_WITH(encode(records, {.format = {.are_records = true}}), Says("record 9") && Says("checksum"));
}
