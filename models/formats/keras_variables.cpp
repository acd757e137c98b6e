#include "models/formats/keras_variables.hpp"

namespace raylite::keras {
namespace {

using Distribution = Initializer::Distribution;
using Fan = Initializer::Fan;

const std::array<std::string, 3> distribution_names{"uniform", "truncated_normal", "untruncated_normal"};
const std::array<std::string, 3> fan_names{"fan_in", "fan_out", "fan_avg"};

std::string stem_of(const Layer& layer, const std::string& variable) {
  return variable == "kernel" && std::holds_alternative<DepthwiseConv2D>(layer.kind) ? "depthwise" : variable;
}

/// Keras also takes a bare name for an object with its defaults.
std::pair<std::string, Json> unpack(const Json& object) {
  if (object.is_string()) return {object, Json::object()};
  return {snake_case(object.at("class_name").get<std::string>()), object.value("config", Json::object())};
}

Json object_of(const char* module, const char* class_name, const Json& config) {
  return {{"module", module}, {"class_name", class_name}, {"config", config}};
}

std::optional<Initializer> read_initializer(const Json& object) {
  const auto [name, config] = unpack(object);
  if (!config.value("input_axes", Json()).is_null() || !config.value("output_axes", Json()).is_null())
    return std::nullopt;
  if (name == "zeros" || name == "ones") return Initializer::constant(name == "ones" ? 1 : 0);
  if (name == "constant") return Initializer::constant(config.value("value", 0.0));
  if (name == "random_uniform") {
    const double least = config.value("minval", -0.05);
    const double most = config.value("maxval", 0.05);
    return Initializer{Distribution::uniform, (least + most) / 2, (most - least) / 2};
  }
  if (name == "random_normal" || name == "truncated_normal") {
    return Initializer{name == "random_normal" ? Distribution::normal : Distribution::truncated_normal,
                       config.value("mean", 0.0), config.value("stddev", 0.05)};
  }
  for (const auto& [author, scale, fan] :
       {std::tuple{"glorot_", 1.0, Fan::average}, {"he_", 2.0, Fan::in}, {"lecun_", 1.0, Fan::in}}) {
    if (name == author + std::string("uniform")) return Initializer{Distribution::uniform, 0, scale, fan};
    if (name == author + std::string("normal")) return Initializer{Distribution::truncated_normal, 0, scale, fan};
  }
  const auto given = config.value("distribution", "normal");
  const auto distribution = std::ranges::find(distribution_names, given == "normal" ? "truncated_normal" : given) -
                            distribution_names.begin();
  const auto fan = std::ranges::find(fan_names, config.value("mode", "fan_in")) - fan_names.begin();
  if (name != "variance_scaling" || distribution == 3 || fan == 3 || config.value("scale", 1.0) <= 0)
    return std::nullopt;
  return Initializer{static_cast<Distribution>(distribution), 0, config.value("scale", 1.0), static_cast<Fan>(fan)};
}

Json written(const Initializer& initializer) {
  constexpr const char* module = "keras.initializers";
  const auto& [distribution, mean, scale, fan] = initializer;
  if (distribution == Distribution::constant) return object_of(module, "Constant", {{"value", mean}});
  if (fan != Fan::none) {
    return object_of(module, "VarianceScaling",
                     {{"scale", scale},
                      {"mode", fan_names[static_cast<size_t>(fan)]},
                      {"distribution", distribution_names[static_cast<size_t>(distribution)]}});
  }
  if (distribution == Distribution::uniform)
    return object_of(module, "RandomUniform", {{"minval", mean - scale}, {"maxval", mean + scale}});
  return object_of(module, distribution == Distribution::normal ? "RandomNormal" : "TruncatedNormal",
                   {{"mean", mean}, {"stddev", scale}});
}

bool read_regularizer(const Json& object, VariableOptions& options) {
  const auto [name, config] = unpack(object);
  options.l1 = config.value("l1", name == "l1" ? 0.01 : 0.0);
  options.l2 = config.value("l2", name == "l2" ? 0.01 : 0.0);
  return name == "l1" || name == "l2" || name == "l1l2";
}

}  // namespace

void take_variable_options(Json& config, Layer& layer) {
  for (const std::string& variable : variables_of(layer.kind)) {
    VariableOptions& options = layer.variables[variable];
    const auto take = [&](const char* suffix, const auto& read) {
      const std::string key = stem_of(layer, variable) + suffix;
      if (const Json value = config.value(key, Json()); !value.is_null() && !read(value))
        throw UsageError("{} = {} is not supported", key, unpack(value).first);
      config.erase(key);
    };
    take("_initializer",
         [&](const Json& value) { return (options.initializer = read_initializer(value)).has_value(); });
    take("_regularizer", [&](const Json& value) { return read_regularizer(value, options); });
  }
  // Keras lists them also for tensors that the layer lacks.
  for (const std::string stem : {"kernel", "depthwise", "bias", "gamma", "beta", "moving_mean", "moving_variance"}) {
    config.erase(stem + "_initializer");
    config.erase(stem + "_regularizer");
  }
}

void write_variable_options(const Layer& layer, Json& config) {
  for (const std::string& variable : variables_of(layer.kind)) {
    if (!layer.variables.contains(variable)) continue;
    const VariableOptions& options = layer.variables.at(variable);
    if (options.initializer) config[stem_of(layer, variable) + "_initializer"] = written(*options.initializer);
    if (options.l1 == 0 && options.l2 == 0) continue;
    config[stem_of(layer, variable) + "_regularizer"] =
        object_of("keras.regularizers", "L1L2", {{"l1", options.l1}, {"l2", options.l2}});
  }
}

}  // namespace raylite::keras
