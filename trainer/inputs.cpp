#include "trainer/inputs.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "models/build.hpp"
#include "models/formats/keras.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/data/download.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/public_sets.hpp"

namespace raylite::trainer {
namespace {

constexpr size_t max_model_bytes = 8 << 20;
constexpr std::string_view sample_name = "mnist-sample";

std::string read_model(const Job& job) {
  const std::string& source = job.model.source;
  std::string json;
  if (const auto builtin = builtin_files().find(source + ".json"); builtin != builtin_files().end()) {
    json = builtin->second;
  } else if (fs::exists(source)) {
    json = as_usage_error([&] { return read_file(source, max_model_bytes); });
  } else {
    throw UsageError("model.source: there is no file {}, and no such built-in model; {}", source,
                     suggest(fs::path(source).filename().string(), builtin_names(".json")));
  }
  try {
    graph::build(model_from_keras(json), {.rows = job.train.batch});
  } catch (const Error& error) {
    throw UsageError("{}: {}", source, error.what());
  }
  return json;
}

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
std::string name_of_data(const store::Blob& images) {
  const auto& published = data::mnist().files[0];
  if (images.size == published.bytes) return data::mnist().name;
  if (images.size == builtin_files().at(published.name).size()) return std::string(sample_name);
  return fs::path(images.path).lexically_normal().parent_path().filename();
}

}  // namespace

Inputs gather_inputs(Job& job, const scheduler::Access& node) {
  const auto blob = [&](const fs::path& file) {
    return as_usage_error([&] { return store::Blob::of(file, node.agent_address); });
  };
  Inputs inputs{.model_json = read_model(job)};
  if (!job.model.weights.empty()) inputs.weights = blob(job.model.weights);

  const fs::path folder = find_data_folder(job, node);
  const auto split = [&](const std::string& images_name) {
    const auto [images, labels] = data::find_idx(folder / images_name);
    return SplitFiles{blob(images), blob(labels)};
  };
  inputs.train = split(job.data.train);
  if (!job.data.test.empty()) inputs.test = split(job.data.test);
  inputs.dataset = name_of_data(inputs.train.images);
  return inputs;
}

}  // namespace raylite::trainer
