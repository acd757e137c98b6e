#include "trainer/trained_model.hpp"

#include <numeric>

#include "models/cpu/threads.hpp"
#include "models/formats/model_files.hpp"
#include "models/replica.hpp"
#include "trainer/data/codecs.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/model_source.hpp"
#include "trainer/run_folder.hpp"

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
}

void TrainedModel::predict(const std::vector<fs::path>& files,
                           const std::function<void(const fs::path&, const Prediction&)>& take) const {
  const size_t batch = std::clamp<size_t>(files.size(), 1, job.train.batch);
  Model frozen = model;  // So that no memory goes to training.
  for (Layer& layer : frozen.layers) layer.trainable = false;
  Replica replica(frozen, {.batch = static_cast<int>(batch),
                           .preprocess = preprocess_of(job.data.preprocess.value()),
                           .loss = job.model.loss});
  replica.load(weights);
  const UnlabelledFiles source(files);
  data::Loader loader(
      source,
      {.format = image_format(job, model.input), .classes = 1, .threads = cpu::thread_count(), .cache_bytes = 0});
  const auto request_from = [&](size_t first) {
    data::Request request{std::vector<uint32_t>(std::min(batch, files.size() - std::min(first, files.size())))};
    std::iota(request.samples.begin(), request.samples.end(), first);
    return request;
  };

  const auto [count, activation] = replica.outputs();
  const bool is_binary = count == 1 || job.model.loss == Loss::binary_crossentropy;
  for (size_t first = 0; first < files.size(); first += batch) {
    const auto& [pixels, labels] = loader.take(request_from(first), request_from(first + batch));
    Samples samples(model.input, ElementType::uint8, pixels, labels, host_device(), 0);
    const std::vector all =
        replica.logits(samples, std::span<const uint32_t>(request_from(0).samples).first(labels.size()));
    for (size_t row = 0; row < labels.size(); ++row) {
      const std::span logits = std::span(all).subspan(row * count, count);
      const int label = maths::choice(logits.data(), count);
      const auto chances = activated(logits, is_binary ? Activation::sigmoid : Activation::softmax);
      take(files[first + row],
           {label, count > 1 ? chances[label] : std::max(chances[0], 1 - chances[0]), activated(logits, activation)});
    }
  }
}

std::string TrainedModel::name_of_class(int label) const {
  return label < std::ssize(job.data.class_names) ? job.data.class_names[label] : std::to_string(label);
}

void TrainedModel::export_to(const fs::path& keras_file) const {
  Model whole = model;
  std::vector<Tensor> tensors = weights;
  if (const Preprocessing preprocessing = job.data.preprocess.value(); preprocessing != Preprocessing::none) {
    std::string name = "preprocess";
    while (std::ranges::count(model.layers, name, &Layer::name) > 0) name += '_';
    const Preprocess preprocess = preprocess_of(preprocessing);
    Layer first(Rescaling{preprocess.scales[0], preprocess.offsets[0]}, name);
    if (preprocess.needs_colours()) {  // A 1×1 convolution can also reorder them.
      first.kind = Conv2D{3, 1};
      Tensor& kernel = tensors.emplace_back(Tensor{name + "/kernel", {1, 1, 3, 3}, std::vector<float>(9)});
      for (int colour = 0; colour < 3; ++colour)
        kernel.values[(preprocess.reverses_colours ? 2 - colour : colour) * 3 + colour] = preprocess.scales[colour];
      tensors.push_back({name + "/bias", {3}, {preprocess.offsets.begin(), preprocess.offsets.end()}});
    }
    first.trainable = false;
    for (Layer& layer : whole.layers) std::ranges::replace(layer.inputs, model.input_name, name);
    whole.layers.insert(whole.layers.begin(), first);
  }
  write_keras_file(keras_file, whole, tensors, job.data.class_names);
}

}  // namespace raylite::trainer
