#include "trainer/trained_model.hpp"

#include <numeric>

#include "models/cpu/threads.hpp"
#include "models/formats/model_files.hpp"
#include "models/replica.hpp"
#include "trainer/data/codecs.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/data/row_encoder.hpp"
#include "trainer/model_source.hpp"
#include "trainer/run_folder.hpp"
#include "trainer/table_inputs.hpp"

namespace raylite::trainer {
namespace {

class UnlabelledFiles final : public data::Source {
 public:
  explicit UnlabelledFiles(const std::vector<fs::path>& files) : files_(files) {}

  size_t size() const override { return files_.size(); }
  std::string place_of(size_t index) const override { return files_[index]; }
  int64_t read(size_t index, const data::ImageFormat& format, std::byte* output) const override {
    data::decode_image(read_file(files_[index], data::max_sample_bytes), format, output);
    return 0;
  }

 private:
  const std::vector<fs::path>& files_;
};

std::vector<float> activated(std::span<const float> logits, Activation activation) {
  std::vector<float> outputs(logits.begin(), logits.end());
  const float top = std::ranges::max(logits);
  float sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  for (float& output : outputs) {
    if (activation == Activation::softmax) output = std::exp(output - top) / sum;
    if (activation == Activation::sigmoid) output = maths::Curve::sigmoid(output);
  }
  return outputs;
}

}  // namespace

TrainedModel::TrainedModel(const fs::path& run) {
  const RunFolder folder(run);
  job = folder.job();
  model = read_model_file(folder.model_file()).keras.model;
  // A run that was resumed and then killed still has the weights of its first end.
  auto saved = folder.newest_checkpoint();
  if (!saved && !fs::exists(folder.weights_file())) throw Error("the run in {} has saved no weights yet", run.string());
  weights = saved ? saved->checkpoint.take_weights() : read_weights_file(folder.weights_file(), {});
  if (job.is_tabular()) encoding = read_encoding(folder.encoding_file());
}

std::unique_ptr<Replica> TrainedModel::make_replica(size_t batch, const std::vector<int>& id_slots) const {
  Model frozen = model;
  for (Layer& layer : frozen.layers) layer.trainable = false;
  auto replica =
      std::make_unique<Replica>(frozen, ReplicaOptions{.batch = static_cast<int>(batch),
                                                       .preprocess = preprocess_of(job.data.preprocess.value()),
                                                       .loss = job.model.loss,
                                                       .id_slots = id_slots,
                                                       .will_be_loaded = true});
  replica->load(weights);
  return replica;
}

TrainedModel::Prediction TrainedModel::interpret(const fs::path& file, size_t line, std::span<const float> logits,
                                                 Activation activation) const {
  const bool is_binary = logits.size() == 1 || job.model.loss == Loss::binary_crossentropy;
  const int label = maths::choice(logits.data(), static_cast<int>(logits.size()));
  const auto chances = activated(logits, is_binary ? Activation::sigmoid : Activation::softmax);
  return {file, line, label, logits.size() > 1 ? chances[label] : std::max(chances[0], 1 - chances[0]),
          activated(logits, activation)};
}

void TrainedModel::predict(const std::vector<std::string>& paths, const Taker& take) const {
  std::vector<fs::path> images;
  for (const fs::path path : paths) {
    if (!fs::exists(path)) throw UsageError("there is no file {}", path.string());
    if (encoding) {
      data::TableFiles table = table_files(job, {}, path);
      for (const auto* spellings : {&encoding->negative, &encoding->positive})
        std::ranges::copy(*spellings, std::back_inserter(table.format.labels));
      predict_rows(table, take);
      continue;
    }
    std::vector<fs::path> skipped;
    std::ranges::move(fs::is_directory(path) ? data::images_in(path, skipped) : std::vector{path},
                      std::back_inserter(images));
    data::report_skipped(path, skipped, "JPEG and PNG files");
  }
  if (encoding) return;
  if (job.data.is_float)
    throw UsageError(
        "the run was trained on arrays of floats, whose scale an image file does not have; export it instead");
  if (images.empty()) throw UsageError("there is no JPEG or PNG file in {}", paths.at(0));
  predict_images(images, take);
}

void TrainedModel::predict_rows(const data::TableFiles& table, const Taker& take) const {
  constexpr size_t batch = 1024;
  const data::RowEncoder encoder(encoding.value(), table, false);
  data::RowLayout layout = data::layout_of(*encoding);
  encoder.make_room(table, layout);
  const auto replica = make_replica(batch, layout.id_slots);
  std::vector<uint32_t> all_rows(batch);
  std::iota(all_rows.begin(), all_rows.end(), 0);
  std::vector<int32_t> words;
  data::Table::Batch gathered;
  std::vector<std::pair<const fs::path*, size_t>> places;
  const auto flush = [&] {
    const std::span rows = std::span(all_rows).first(places.size());
    data::Table(words, layout).gather(rows, gathered);
    Samples samples(model.input, gathered.numbers, gathered.labels);
    samples.ids = gathered.ids;
    for (auto place = places.begin(); const float& logit : replica->logits(samples, rows)) {
      take(interpret(*place->first, place->second, {&logit, 1}, replica->outputs().activation));
      ++place;
    }
    words.clear();
    places.clear();
  };
  table.for_each_row(encoder.columns(), [&](const data::Row& row) {
    encoder.encode(row, layout, words);
    places.emplace_back(row.file, row.line);
    if (places.size() == batch) flush();
  });
  flush();
}

void TrainedModel::predict_images(const std::vector<fs::path>& files, const Taker& take) const {
  const size_t batch = std::clamp<size_t>(files.size(), 1, job.train.batch);
  const auto replica = make_replica(batch);
  const UnlabelledFiles source(files);
  data::Loader loader(
      source,
      {.format = image_format(job, model.input), .classes = 1, .threads = cpu::thread_count(), .cache_bytes = 0});
  const auto request_from = [&](size_t first) {
    data::Request request{std::vector<uint32_t>(std::min(batch, files.size() - std::min(first, files.size())))};
    std::iota(request.samples.begin(), request.samples.end(), first);
    return request;
  };

  const auto [count, activation] = replica->outputs();
  for (size_t first = 0; first < files.size(); first += batch) {
    const auto& [pixels, labels] = loader.take(request_from(first), request_from(first + batch));
    Samples samples(model.input, ElementType::uint8, pixels, labels, host_device(), 0);
    const std::vector all =
        replica->logits(samples, std::span<const uint32_t>(request_from(0).samples).first(labels.size()));
    for (size_t row = 0; row < labels.size(); ++row)
      take(interpret(files[first + row], 0, std::span(all).subspan(row * count, count), activation));
  }
}

std::string TrainedModel::name_of_class(int label) const {
  if (encoding) return (label == 1 ? encoding->positive : encoding->negative)[0];
  return label < std::ssize(job.data.class_names) ? job.data.class_names[label] : std::to_string(label);
}

void TrainedModel::export_to(const fs::path& keras_file) const {
  if (encoding)
    throw UsageError(
        "a wide-deep model cannot be exported, as Keras has no layers for its features; use raylite predict");
  Model whole = model;
  std::vector<Tensor> tensors = weights;
  if (const Preprocessing preprocessing = job.data.preprocess.value(); preprocessing != Preprocessing::none) {
    std::string name = preprocessing_layer;
    while (std::ranges::count(model.layers, name, &Layer::name) > 0) name += '_';
    const Preprocess preprocess = preprocess_of(preprocessing);
    Layer first(Rescaling{preprocess.scales[0], preprocess.offsets[0]}, name);
    if (preprocess.needs_colours()) {  // A 1×1 convolution can also reorder them.
      first.kind = Conv2D{3, 1};
      std::vector<float> kernel(9);
      for (int colour = 0; colour < 3; ++colour)
        kernel[(preprocess.reverses_colours ? 2 - colour : colour) * 3 + colour] = preprocess.scales[colour];
      tensors.push_back({name + "/kernel", {1, 1, 3, 3}, kernel});
      tensors.push_back({name + "/bias", {3}, std::vector(preprocess.offsets.begin(), preprocess.offsets.end())});
    }
    first.trainable = false;
    for (Layer& layer : whole.layers) std::ranges::replace(layer.inputs, model.input_name, name);
    whole.layers.insert(whole.layers.begin(), first);
  }
  write_keras_file(keras_file, whole, tensors, job.data.class_names);
}

}  // namespace raylite::trainer
