#include "trainer/inputs.hpp"

#include "actors/object.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "models/build.hpp"
#include "models/formats/safetensors.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/data/download.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/public_sets.hpp"
#include "trainer/data/tfrecord.hpp"
#include "trainer/model_source.hpp"
#include "trainer/resume.hpp"
#include "trainer/table_inputs.hpp"

namespace raylite::trainer {
namespace {

constexpr std::string_view sample_name = "mnist-sample";

fs::path unpack_sample(const fs::path& parent) {
  fs::path folder = parent / sample_name;
  make_folder(folder);
  const auto lock = FileLock::acquire(folder / ".lock");
  for (const auto& file : data::mnist().files) {
    if (!fs::exists(folder / file.name)) write_file(folder / file.name, builtin_files().at(file.name));
  }
  return folder;
}

fs::path find_data_folder(Job& job, const scheduler::Access& node) {
  if (!job.data.folder.empty()) return job.data.folder;
  if (job.data.dataset == data::adult().name)
    return blaming("the Adult data", [] { return data::fetch(data::adult()); });
  try {
    if (job.data.dataset == data::mnist().name) return data::fetch(data::mnist());
  } catch (const data::Unavailable& why) {
    log::warning("MNIST is not available: {}", why.what());
    log::warning("training on {} instead, which has only 5,000 of its digits", sample_name);
    job.data.dataset = sample_name;
  }
  return unpack_sample(node.store_folder);
}

/// Other sets use MNIST's file names, so a folder that the user chose is named for what it holds.
std::string name_of_data(const Job& job, const fs::path& folder, const store::Blob& first_file = {}) {
  if (job.data.dataset == data::adult().name && job.data.folder.empty()) return job.data.dataset;
  const auto& published = data::mnist().files[0];
  if (job.data.format != DataFormat::idx) {
    const fs::path whole = (folder / job.data.train / "").lexically_normal().parent_path();
    return whole.parent_path().filename() / whole.filename();
  }
  if (first_file.size == published.bytes) return data::mnist().name;
  if (first_file.size == builtin_files().at(published.name).size()) return std::string(sample_name);
  return fs::path(first_file.path).lexically_normal().parent_path().filename();
}

store::Blob catalog_of(const Job& job, const fs::path& folder, const std::string& path,
                       const actors::Cluster& cluster) {
  const std::string& origin = cluster.access().agent_address;
  data::Catalog::Builder catalog;
  if (job.data.format == DataFormat::idx) {
    const auto [images, labels] = data::find_idx(folder / path);
    for (const fs::path& file : {images, labels})
      catalog.add(as_usage_error([&] { return store::Blob::of(file, origin); }));
  } else {
    catalog = job.data.format == DataFormat::images ? data::list_images(folder / path, job.data.class_names, origin)
                                                    : data::list_records(folder, path, cluster.store(), origin);
    if (catalog.size() == 0) throw UsageError("{} holds no samples", (folder / path).string());
  }
  return actors::StoredObject::put(catalog.encode()).blob;
}

int count_classes(const Job& job, const data::Catalog& train, const data::Records& records) {
  auto count = static_cast<int64_t>(job.data.class_names.size());
  if (count == 0 && job.data.format == DataFormat::tfrecord)
    count = std::min<int64_t>(records.largest_label(), INT32_MAX) + 1;
  if (count == 0) count = std::ranges::max(data::read_idx({train.file(0).path}, {train.file(1).path}).labels) + 1;
  if (count < 2 || count >= 100'000'000) throw UsageError("model.classes: the data has {} classes", count);
  return static_cast<int>(count);
}

void check_classes(const Job& job, const Model& model) {
  const auto classes = std::ssize(job.data.class_names);
  if (classes == 0) return;
  const int outputs = graph::build(model).outputs.classes();
  if (classes == outputs) return;
  const auto mismatch = fmt::format(
      "the model tells {} classes apart, and the data has {}; set model.classes = \"auto\"", outputs, classes);
  if (classes > outputs) throw UsageError("{}", mismatch);
  log::warning("{}", mismatch);
}

/// Also fits the model's last layer to them.
void list_images(Job& job, StartingModel& start, const actors::Cluster& cluster, Inputs& inputs) {
  const fs::path folder = find_data_folder(job, cluster.access());
  if (job.data.format == DataFormat::images && job.data.class_names.empty()) {
    const std::vector found = data::classes_in(folder / job.data.train);
    job.data.class_names = std::ranges::is_permutation(found, start.class_names) ? start.class_names : found;
  }
  inputs.train = catalog_of(job, folder, job.data.train, cluster);
  if (job.data.validation && !job.data.validation->path.empty())
    inputs.validation = catalog_of(job, folder, job.data.validation->path, cluster);
  if (!job.data.test.empty()) inputs.test = catalog_of(job, folder, job.data.test, cluster);

  const data::Catalog train(inputs.train.path);
  const data::Records records(train, cluster.store(), job.data.image_key, job.data.label_key);
  inputs.dataset = name_of_data(job, folder, train.file(0));
  if (job.model.classes)
    start.replace_last_layer(job.model.classes->count ? *job.model.classes->count : count_classes(job, train, records));
  blaming(job.model.source, [&] { graph::build(start.model()); });
  job.data.is_float = job.data.format == DataFormat::tfrecord &&
                      records.image_type(image_format(job, start.model().input)) == ElementType::float32;
  start.settle_preprocessing(job);
}

}  // namespace

Inputs gather_inputs(Job& job, const std::optional<fs::path>& earlier_run, const actors::Cluster& cluster) {
  Inputs inputs;
  StartingModel start;
  const auto source_run = earlier_run ? std::nullopt : inherit_from_weights(job);
  if (job.is_tabular()) {
    const fs::path folder = find_data_folder(job, cluster.access());
    inputs.dataset = name_of_data(job, folder);
    start = StartingModel::load(
        job, encode_tables(job, folder, source_run ? fs::path(job.model.weights).parent_path() : earlier_run, cluster,
                           inputs));
  } else {
    start = StartingModel::load(job);
    if (source_run) start.class_names = source_run->data.class_names;
    list_images(job, start, cluster, inputs);
  }
  log::write(start.summarize(job));
  check_classes(job, start.model());

  inputs.model_json = to_keras(start.model());
  inputs.fresh_layer = start.fresh_layer;
  if (!start.weights_file.empty())
    inputs.weights = actors::StoredObject::put(to_safetensors(std::move(start.weights))).blob;
  return inputs;
}

}  // namespace raylite::trainer
