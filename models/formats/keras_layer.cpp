#include "models/formats/keras_layer.hpp"

#include "models/formats/keras_variables.hpp"

namespace raylite::keras {
namespace {

constexpr std::array activation_names{"linear",       "relu",      "softmax",    "sigmoid",  "tanh",     "silu",
                                      "gelu",         "elu",       "selu",       "softplus", "softsign", "mish",
                                      "hard_sigmoid", "hard_silu", "leaky_relu", "relu6"};
constexpr std::array padding_names{"valid", "same"};

template <class Enum>
bool choose(const Json& name, const auto& names, Enum& choice) {
  const auto found = std::ranges::find(names, name, [](const char* known) { return Json(known); });
  choice = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

// Each is false if the value is not one that raylite has.
bool read(const Json& value, int& number) {
  number = value.is_number_integer() ? value.get<int>() : 0;
  return value == number;
}
bool read(const Json& value, double& number) { return value.is_number() && std::isfinite(value.get_to(number)); }
bool read(const Json& value, std::optional<double>& number) { return read(value, number.emplace()); }
bool read(const Json& value, bool& flag) { return value.is_boolean() && (value.get_to(flag), true); }
bool read(const Json& value, Padding& padding) { return choose(value, padding_names, padding); }
bool read(const Json& value, Shape& shape) {
  return std::ranges::all_of(value, [&](const Json& length) { return read(length, shape.emplace_back()); });
}

bool read(const Json& value, Extent& extent) {
  return value.size() <= 2 && !value.empty() && read(value.front(), extent.height) && read(value.back(), extent.width);
}

bool read(const Json& value, Activation& activation) {
  const Json& name = value.is_object() && value.value("class_name", "") == "function" ? value.at("config") : value;
  return choose(name == "swish" ? "silu" : (name == "hard_swish" ? "hard_silu" : name), activation_names, activation);
}

bool read(const Json& value, ZeroPadding2D& layer) {
  Extent rows = 0;
  Extent columns = 0;
  if (value.empty() || value.size() > 2 || !read(value.front(), rows) || !read(value.back(), columns)) return false;
  layer = {{rows.height, columns.height}, {rows.width, columns.width}};
  return true;
}

bool read(const Json& value, std::vector<Embeddings::Table>& tables) {
  return std::ranges::all_of(value, [&](const Json& entry) {
    auto& [name, feature, rows, width] = tables.emplace_back(Embeddings::Table{entry.at("name")});
    return read(entry.at("feature"), feature) && read(entry.at("rows"), rows) && read(entry.at("width"), width);
  });
}

Json written(const auto& plain) { return plain; }
Json written(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
Json written(const std::vector<Embeddings::Table>& tables) {
  Json list;
  for (const auto& [name, feature, rows, width] : tables)
    list.push_back({{"name", name}, {"feature", feature}, {"rows", rows}, {"width", width}});
  return list;
}
Json written(const Extent& extent) { return {extent.height, extent.width}; }
Json written(const Padding& padding) { return padding_names.at(static_cast<size_t>(padding)); }
Json written(const Activation& activation) { return activation_names.at(static_cast<size_t>(activation)); }
Json written(const ZeroPadding2D& layer) {
  return {{layer.before.height, layer.after.height}, {layer.before.width, layer.after.width}};
}

/// Calls `option(key, field)` for each of a layer's options. Reading and writing both follow this one list.
template <class Kind>
void for_each_option(Kind& layer, const auto& option) {
#define RAYLITE_OPTION(field) \
  if constexpr (requires { layer.field; }) option(#field, layer.field)
  RAYLITE_OPTION(filters);
  RAYLITE_OPTION(units);
  RAYLITE_OPTION(kernel_size);
  RAYLITE_OPTION(pool_size);
  RAYLITE_OPTION(strides);
  RAYLITE_OPTION(padding);
  RAYLITE_OPTION(dilation_rate);
  RAYLITE_OPTION(groups);
  RAYLITE_OPTION(depth_multiplier);
  RAYLITE_OPTION(activation);
  RAYLITE_OPTION(use_bias);
  RAYLITE_OPTION(keepdims);
  RAYLITE_OPTION(axis);
  RAYLITE_OPTION(momentum);
  RAYLITE_OPTION(epsilon);
  RAYLITE_OPTION(center);
  RAYLITE_OPTION(scale);
  RAYLITE_OPTION(offset);
  RAYLITE_OPTION(rate);
  RAYLITE_OPTION(target_shape);
  RAYLITE_OPTION(max_value);
  RAYLITE_OPTION(negative_slope);
  RAYLITE_OPTION(threshold);
  RAYLITE_OPTION(tables);
  RAYLITE_OPTION(sums);
#undef RAYLITE_OPTION
  if constexpr (std::is_same_v<std::remove_const_t<Kind>, Activation>) option("activation", layer);
  if constexpr (std::is_same_v<std::remove_const_t<Kind>, ZeroPadding2D>) option("padding", layer);
}

/// Says in terms of the layers that raylite has what Keras has several ways to say.
std::string respell(const std::string& class_name, Json& config) {
  if (config.contains("axis") && config["axis"].is_array() && config["axis"].size() == 1)
    config["axis"] = Json(config["axis"][0]);
  if (config.contains("pool_size") && config["strides"].is_null()) config["strides"] = Json(config["pool_size"]);
  if (class_name == "LeakyReLU") {
    config["negative_slope"] = config.value("negative_slope", config.value("alpha", 0.3));
    config.erase("alpha");
    return "ReLU";
  }
  if (class_name != "Softmax" && class_name != "ELU") return class_name;
  config["activation"] = snake_case(class_name);
  return "Activation";
}

bool changes_nothing(const std::string& key, const Json& value) {
  static const Json defaults{
      {"dtype", "float32"}, {"data_format", "channels_last"}, {"groups", 1},     {"axis", -1},
      {"alpha", 1},         {"synchronized", false},          {"renorm", false}, {"renorm_momentum", 0.99}};
  // train.seed stands for all seeds, and the shape was read with the model's.
  if (value.is_null() || key == "name" || key == "seed" || key == "batch_input_shape") return true;
  return defaults.contains(key) && (value.is_object() ? value.at("config").at("name") : value) == defaults[key];
}

}  // namespace

Layer read_layer(const std::string& class_name, Json config) {
  const auto kind = layer_of_class(respell(class_name, config));
  if (!kind) throw UsageError("{} layers are not supported", class_name);
  Layer layer(*kind);
  const auto take = [&](const char* key, auto& field) {
    if (const Json value = config.value(key, Json()); value.is_null() || read(value, field))
      config.erase(key);
    else
      throw UsageError("{} = {} is not supported", key, value.dump());
  };
  take("trainable", layer.trainable);
  std::visit([&](auto& options) { for_each_option(options, take); }, layer.kind);
  take_variable_options(config, layer);
  for (const auto& [key, value] : config.items()) {
    if (!changes_nothing(key, value)) throw UsageError("{} = {} is not supported", key, value.dump());
  }
  return layer;
}

Json config_of(const Layer& layer) {
  Json config{{"name", layer.name}, {"trainable", layer.trainable}};
  std::visit(
      [&](const auto& options) {
        for_each_option(options, [&](const char* key, const auto& field) { config[key] = written(field); });
      },
      layer.kind);
  write_variable_options(layer, config);
  return config;
}

}  // namespace raylite::keras
