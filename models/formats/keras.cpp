#include "models/formats/keras.hpp"

#include "models/formats/json.hpp"

namespace raylite {
namespace {

/// A layer's options. Each must be read, or be known to change nothing.
class Options {
 public:
  explicit Options(Json config) : unread_(std::move(config)) {}

  template <class T>
  T take(const std::string& key, const T& otherwise) {
    const Json value = unread_.value(key, Json());
    unread_.erase(key);
    return value.is_null() ? otherwise : value.get<T>();
  }

  Extent take_extent(const std::string& key, Extent otherwise) {
    const auto value = take<Json>(key, {otherwise.height, otherwise.width});
    return value.is_array() ? Extent(value.at(0), value.at(1)) : Extent(value.get<int>());
  }

  template <class Enum>
  Enum take_choice(const std::string& key, std::initializer_list<std::string_view> names) {
    const auto name = take<std::string>(key, std::string(*names.begin()));
    const auto* found = std::ranges::find(names, name);
    if (found == names.end()) throw UsageError("{} = \"{}\" is not supported", key, name);
    return static_cast<Enum>(found - names.begin());
  }

  Activation take_activation() { return take_choice<Activation>("activation", {"linear", "relu", "softmax"}); }
  Padding take_padding() { return take_choice<Padding>("padding", {"valid", "same"}); }

  void refuse_the_rest() const {
    for (const auto& [key, value] : unread_.items()) {
      if (!value.is_null() && !is_default(key, value)) throw UsageError("{} = {} is not supported", key, value.dump());
    }
  }

 private:
  static bool is_default(const std::string& key, const Json& value) {
    static const Json defaults{{"trainable", true},
                               {"dtype", "float32"},
                               {"data_format", "channels_last"},
                               {"groups", 1},
                               {"sparse", false},
                               {"dilation_rate", {1, 1}},
                               {"ragged", false},
                               {"optional", false},
                               {"negative_slope", 0},
                               {"threshold", 0},
                               {"axis", -1},
                               {"kernel_initializer", "GlorotUniform"},
                               {"bias_initializer", "Zeros"}};
    if (!defaults.contains(key)) return false;
    if (!value.is_object()) return value == defaults[key];
    return (key == "dtype" ? value.at("config").at("name") : value.at("class_name")) == defaults[key];
  }

  Json unread_;
};

LayerKind read_layer(const std::string& kind, Options& options) {
  if (kind == "Conv2D") {
    return Conv2D{options.take("filters", 0), options.take_extent("kernel_size", 0),
                  options.take_activation(),  options.take_extent("strides", 1),
                  options.take_padding(),     options.take("use_bias", true)};
  }
  if (kind == "MaxPooling2D") {
    const Extent size = options.take_extent("pool_size", 2);
    return MaxPooling2D{size, options.take_extent("strides", size), options.take_padding()};
  }
  if (kind == "Dense")
    return Dense{options.take("units", 0), options.take_activation(), options.take("use_bias", true)};
  if (kind == "Dropout") return Dropout{options.take("rate", 0.0F)};
  if (kind == "Flatten") return Flatten{};
  if (kind == "Activation") return options.take_activation();
  if (kind == "ReLU") return Activation::relu;
  if (kind == "Softmax") return Activation::softmax;
  throw UsageError("{} layers are not supported", kind);
}

void add_layer(Model& model, const Json& layer) {
  const auto kind = layer.at("class_name").get<std::string>();
  Options options(layer.at("config"));
  const auto name = options.take<std::string>("name", "");
  try {
    // Keras 2 names it differently, and may put it on the first real layer.
    const auto batch_shape = options.take("batch_shape", options.take("batch_input_shape", Json()));
    if (batch_shape.size() > 1 && model.input.empty()) {
      if (std::count(batch_shape.begin() + 1, batch_shape.end(), Json()) > 0)
        throw UsageError("its input's size must be fixed");
      model.input = Shape(batch_shape.begin() + 1, batch_shape.end());
    }
    if (kind != "InputLayer") model.layers.emplace_back(read_layer(kind, options), name);
    options.refuse_the_rest();
  } catch (const std::exception& error) {
    throw UsageError("layer '{}': {}", name.empty() ? kind : name, error.what());
  }
}

}  // namespace

Model model_from_keras(std::string_view json) {
  try {
    const Json root = parse_json(json);
    if (root.at("class_name") != "Sequential") {
      throw UsageError("it is a {} model, and only Sequential ones are supported", root.at("class_name").dump());
    }
    Model model;
    for (const Json& layer : root.at("config").at("layers")) add_layer(model, layer);
    return model;
  } catch (const Json::exception& error) {
    throw UsageError("it is not a Keras model: {}", error.what());
  }
}

}  // namespace raylite
