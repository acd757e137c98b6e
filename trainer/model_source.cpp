#include "trainer/model_source.hpp"

#include <fnmatch.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "models/build.hpp"
#include "models/formats/model_files.hpp"
#include "models/resnet.hpp"
#include "trainer/builtin/files.hpp"

namespace raylite::trainer {
namespace {

ModelFile read_source(const std::string& source) {
  if (source == "mnist-cnn") return {import_keras(builtin_files().at("mnist-cnn.json"))};
  if (source == "resnet20") return {import_keras(to_keras(resnet20()))};
  if (fs::exists(source)) return read_model_file(source);
  throw UsageError("model.source: there is no file {}, and no such built-in model; {}", source,
                   suggest(fs::path(source).filename().string(), builtin_model_names));
}

void settle_size(Shape& input, const Job& job) {
  const std::vector<int>& size = job.data.image_size;
  if (!size.empty() && input.size() >= 2) std::tie(input[0], input[1]) = std::pair(size.front(), size.back());
  if (std::ranges::count(input, 0) > 0)
    throw UsageError("{} leaves the size of its input open; set data.image_size", job.model.source);
}

void freeze(KerasModel& keras, const std::string& pattern) {
  const auto matches = [&](const std::string& name) {
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  bool has_matched = false;
  for (Layer& layer : keras.model.layers) {
    if (!matches(layer.name) && std::ranges::none_of(keras.origins.at(layer.name).names, matches)) continue;
    layer.trainable = false;
    has_matched = true;
  }
  if (!has_matched)
    throw UsageError("model.freeze: '{}' matches no layer; {}", pattern, suggest(pattern, keys_of(keras.origins)));
}

Activation* activation_in(LayerKind& kind) {
  if (auto* dense = std::get_if<Dense>(&kind)) return &dense->activation;
  if (auto* convolution = std::get_if<Conv2D>(&kind)) return &convolution->activation;
  return std::get_if<Activation>(&kind);
}

}  // namespace

StartingModel StartingModel::load(const Job& job, const std::optional<Model>& made) {
  auto [keras, weights, class_names] =
      as_usage_error([&] { return made ? ModelFile{import_keras(to_keras(*made))} : read_source(job.model.source); });
  StartingModel start{.keras = std::move(keras), .weights = std::move(weights), .class_names = class_names};
  if (!start.weights.empty()) start.weights_file = job.model.source;
  if (!job.model.weights.empty()) {
    start.weights_file = job.model.weights;
    start.weights = as_usage_error([&] { return read_weights_file(start.weights_file, start.keras); });
  }
  settle_size(start.model().input, job);
  for (const std::string& pattern : job.model.freeze) freeze(start.keras, pattern);
  return start;
}

void StartingModel::replace_last_layer(int classes) {
  bool is_binary = false;
  bool is_activated = false;
  bool gives_chances = false;
  for (auto layer = model().layers.rbegin(); layer != model().layers.rend(); ++layer) {
    auto* dense = std::get_if<Dense>(&layer->kind);
    auto* convolution = std::get_if<Conv2D>(&layer->kind);
    Activation* activation = activation_in(layer->kind);
    is_activated = is_activated || std::holds_alternative<ReLU>(layer->kind) ||
                   (activation != nullptr && *activation != Activation::linear);
    gives_chances = gives_chances || (activation != nullptr &&
                                      (*activation == Activation::sigmoid || *activation == Activation::softmax));
    if (activation != nullptr && *activation == Activation::sigmoid) {
      is_binary = classes == 2;
      if (!is_binary) *activation = Activation::softmax;
    }
    if (dense == nullptr && convolution == nullptr && variables_of(layer->kind).empty()) continue;
    if (dense == nullptr && convolution == nullptr) break;
    if (is_activated && !gives_chances)
      throw UsageError(
          "model.classes: the model ends in the features of '{}', not in a score for each class; add a Dense layer to "
          "it",
          layer->name);
    (dense != nullptr ? dense->units : convolution->filters) = is_binary ? 1 : classes;
    layer->trainable = true;
    fresh_layer = layer->name;
    return;
  }
  throw UsageError("model.classes: the model's last layer with weights is neither a Dense nor a Conv2D");
}

void StartingModel::settle_preprocessing(Job& job) const {
  const auto& layers = keras.model.layers;
  const auto first_with_weights =
      std::ranges::find_if(layers, [](const Layer& layer) { return !variables_of(layer.kind).empty(); });
  const auto rescaling = std::find_if(layers.begin(), first_with_weights,
                                      [](const Layer& layer) { return std::holds_alternative<Rescaling>(layer.kind); });
  const bool is_exported = layers.at(0).name.starts_with(preprocessing_layer) && !layers[0].trainable;
  const bool takes_bytes =
      is_exported || (rescaling != first_with_weights && std::get<Rescaling>(rescaling->kind).scale < 0.02);
  if (takes_bytes && job.data.preprocess.value_or(Preprocessing::none) != Preprocessing::none)
    throw UsageError("{} preprocesses pixels itself, so data.preprocess = {} would do it twice; leave that out",
                     job.model.source, name_of(*job.data.preprocess));
  if (job.data.preprocess) return;
  const bool rescales = is_exported || rescaling != first_with_weights;
  if (!rescales && !weights_file.empty() && is_keras_archive(weights_file)) {
    throw UsageError("set data.preprocess to what the weights in {} were trained with: unit, none, caffe, tf or torch",
                     weights_file);
  }
  job.data.preprocess = rescales || job.data.is_float ? Preprocessing::none : Preprocessing::unit;
}

std::string StartingModel::summarize(const Job& job) const {
  const graph::Built built = blaming(job.model.source, [&] {
    return graph::build(
        keras.model,
        {.rows = job.train.batch, .preprocess = preprocess_of(job.data.preprocess.value()), .loss = job.model.loss});
  });
  const graph::ParameterTable& table = built.table;
  if (!weights_file.empty())
    as_usage_error([&] { blaming(weights_file, [&] { graph::match(table.parameters, weights, fresh_layer); }); });

  const auto total = [](size_t count) { return with_commas(static_cast<long long>(count)); };
  std::vector<std::vector<std::string>> rows{{"Layer", "Kind", "Output", "Weights", ""}};
  std::array<size_t, 3> loaded_fresh_frozen{};
  for (const Layer& layer : keras.model.layers) {
    const bool is_loaded = !weights_file.empty() && layer.name != fresh_layer;
    const size_t tensors = variables_of(layer.kind).size();
    loaded_fresh_frozen[is_loaded ? 0 : 1] += tensors;
    loaded_fresh_frozen[2] += layer.trainable ? 0 : tensors;
    size_t count = 0;
    for (const graph::Parameter& parameter : table.parameters)
      count += layer_of(parameter.name) == layer.name ? element_count(parameter.shape) : 0;
    const std::string state = fmt::format("{}{}", is_loaded ? "loaded" : "fresh", layer.trainable ? "" : ", frozen");
    rows.push_back({layer.name, std::string(class_name_of(layer.kind)), describe(built.shapes.at(layer.name)),
                    count == 0 ? "" : total(count), count == 0 ? "" : state});
  }
  const auto [loaded, fresh, frozen] = loaded_fresh_frozen;
  return fmt::format("{}{} weights, of which {} are trained. Tensors: {} loaded, {} fresh, {} frozen.", aligned(rows),
                     total(table.count()), total(table.count(graph::Role::trained) + table.count(graph::Role::table)),
                     loaded, fresh, frozen);
}

Preprocess preprocess_of(Preprocessing preprocessing) {
  return std::array{Preprocess::unit(), Preprocess::none(), Preprocess::caffe(), Preprocess::tf(), Preprocess::torch()}
      .at(static_cast<size_t>(preprocessing));
}

data::ImageFormat image_format(const Job& job, const Shape& input, ElementType type) {
  const auto count = static_cast<int>(element_count(input));
  const std::vector<int>& size = job.data.image_size;
  const Extent pixels =
      !size.empty() ? Extent(size.front(), size.back()) : (input.size() >= 2 ? Extent(input[0], input[1]) : 1);
  if (count % pixels.height != 0 || count / pixels.height % pixels.width != 0)
    throw UsageError("data.image_size does not fit the model's input of {}", describe(input));
  return {pixels.height, pixels.width, count / pixels.area(), type};
}

}  // namespace raylite::trainer
