#include "trainer/table_inputs.hpp"

#include "base/hash.hpp"
#include "base/log.hpp"
#include "models/wide_deep.hpp"
#include "trainer/data/row_encoder.hpp"
#include "trainer/run_folder.hpp"

namespace raylite::trainer {
namespace {

data::Encoding learn_encoding(Job& job, const data::TableFiles& train) {
  if (job.features.empty()) job.features = data::infer_features(train);
  auto encoding = data::Encoding::of(job.features);
  std::tie(encoding.negative, encoding.positive) = std::tie(job.data.negative, job.data.positive);
  encoding.fit(train);
  return encoding;
}

store::Blob encode(const data::TableFiles& table, const data::RowEncoder& encoder, const data::RowLayout& layout,
                   const actors::Cluster& cluster) {
  constexpr size_t words_at_a_time = 1 << 20;
  const std::string name = fmt::format("{}/{}", cluster.job(), random_hex(8));
  std::vector<int32_t> words;
  const auto flush = [&] {
    store::Blob so_far =
        cluster.put(name, {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int32_t)});
    words.clear();
    return so_far;
  };
  table.for_each_row(encoder.columns(), [&](const data::Row& row) {
    encoder.encode(row, layout, words);
    if (words.size() >= words_at_a_time) flush();
  });
  store::Blob whole = flush();
  if (whole.size == 0) throw UsageError("{} holds no rows", table.files[0].string());
  return whole;
}

}  // namespace

data::Encoding read_encoding(const fs::path& file) {
  return blaming(file.string(), [text = read_file(file)] { return data::Encoding::from_json(text); });
}

data::TableFiles table_files(const Job& job, const fs::path& folder, const std::string& pattern) {
  const data::RowFormat format{job.data.format == DataFormat::tfrecord, job.data.columns, job.data.label_key};
  return {data::find_tables(folder, pattern, format), format, job.data.group_key, job.data.decimal};
}

Model encode_tables(Job& job, const fs::path& folder, const std::optional<fs::path>& earlier_run,
                    const actors::Cluster& cluster, Inputs& inputs) {
  std::vector<std::pair<store::Blob*, data::TableFiles>> splits{
      {&inputs.train, table_files(job, folder, job.data.train)}};
  if (job.data.validation && !job.data.validation->path.empty())
    splits.emplace_back(&inputs.validation.emplace(), table_files(job, folder, job.data.validation->path));
  if (!job.data.test.empty()) splits.emplace_back(&inputs.test.emplace(), table_files(job, folder, job.data.test));

  data::Encoding encoding =
      earlier_run ? read_encoding(RunFolder(*earlier_run).encoding_file()) : learn_encoding(job, splits[0].second);
  if (!job.data.positive.empty()) {
    const auto overlap = [](const auto& first, const auto& second) {
      return std::ranges::find_first_of(first, second) != first.end();
    };
    if (overlap(job.data.positive, encoding.negative) || overlap(job.data.negative, encoding.positive))
      throw UsageError("data.positive and data.negative are the other way round in {}", earlier_run.value().string());
    std::tie(encoding.negative, encoding.positive) = std::tie(job.data.negative, job.data.positive);
  }
  log::write(encoding.describe());

  const data::RowEncoder encoder(encoding, splits[0].second, true);
  data::RowLayout& layout = inputs.rows = data::layout_of(encoding);
  for (const auto& [blob, table] : splits) encoder.make_room(table, layout);
  for (const auto& [blob, table] : splits) *blob = encode(table, encoder, layout, cluster);
  inputs.encoding_json = encoding.to_json();

  WideDeep recipe{static_cast<int>(encoding.numbers.size()), {}, job.model.hidden, job.model.dropout};
  for (const data::Category& category : encoding.categories)
    recipe.features.push_back({category.table_name(), category.rows(), category.dim.value()});
  return recipe.model();
}

}  // namespace raylite::trainer
