#include <span>

#include "base/text.hpp"
#include "models/formats/keras.hpp"
#include "models/formats/keras_layer.hpp"

namespace raylite {
namespace {

constexpr size_t max_layers = 10'000;

/// How a Functional model calls a layer.
struct Call {
  std::vector<std::string> inputs;
  std::vector<double> constants;
  bool is_for_inference = false;
};

void read_argument(const Json& argument, Call& call) {
  if (argument.is_number()) return call.constants.push_back(argument);
  if (argument.is_object()) return call.inputs.push_back(argument.at("config").at("keras_history").at(0));
  if (!argument.is_array()) throw UsageError("the argument {} is not supported", argument.dump());
  for (const Json& element : argument) read_argument(element, call);
}

Call read_call(const Json& nodes) {
  if (nodes.size() != 1) throw UsageError("it is called {} times, and shared layers are not supported", nodes.size());
  Call call;
  const bool is_keras_3 = nodes[0].is_object();
  const auto read_options = [&](const Json& options) {
    for (const auto& [key, value] : options.items()) {
      if (value.is_null() || (key == "training" && is_keras_3)) continue;  // Keras 3 passes its own.
      if (key != "training" || value != false)
        throw UsageError("calling it with {} = {} is not supported", key, value.dump());
      call.is_for_inference = true;
    }
  };
  if (is_keras_3) {
    read_argument(nodes[0].at("args"), call);
    read_options(nodes[0].value("kwargs", Json::object()));
    return call;
  }
  for (const Json& input : nodes[0].at(0).is_array() ? nodes[0] : nodes) {
    call.inputs.push_back(input.at(0));
    if (input.size() > 3) read_options(input[3]);
  }
  return call;
}

std::string only_name(const Json& ends, std::string_view which) {
  if (ends.is_array() && !ends.empty() && ends[0].is_string()) return ends[0];
  if (ends.size() != 1 || !ends.is_structured())
    throw UsageError("it has {} {}s, and only one is supported", ends.size(), which);
  return only_name(ends.front(), which);
}

bool is_model(const std::string& class_name) {
  return class_name == "Sequential" || class_name == "Functional" || class_name == "Model";
}

class Importer {
 public:
  explicit Importer(bool is_keras_2) : is_keras_2_(is_keras_2) {}

  KerasModel run(const Json& root) && {
    if (!is_model(root.at("class_name")))
      throw UsageError("{} models are not supported, only Sequential and Functional ones", root["class_name"].dump());
    is_keras_2_ = is_keras_2_ || root.value("keras_version", "").starts_with("2.");
    add_model(root, {.input = result_.model.input_name});
    if (const Json& config = root.at("config"); config.is_object())
      take_input_shape(config.value("build_input_shape", Json()));
    return std::move(result_);
  }

 private:
  struct Place {
    std::string input;
    KerasModel::Origin origin;
    bool is_trainable = true;
    bool is_for_inference = false;
  };

  /// Returns the name of its output.
  std::string add_model(const Json& model, Place place) {
    const Json& config = model.at("config");
    const bool is_sequential = model.at("class_name") == "Sequential";
    if (config.is_object()) place.is_trainable = place.is_trainable && config.value("trainable", true);
    if (!is_sequential) only_name(config.at("input_layers"), "input");
    std::map<std::string, std::string> outputs;
    std::map<std::string, int> class_counts;
    std::string previous = place.input;
    for (const Json& layer : config.is_array() ? config : config.at("layers")) {
      const std::string class_name = layer.at("class_name");
      const Json& options = layer.at("config");
      const std::string stem = snake_case(class_name);
      const int earlier = class_counts[stem]++;
      const std::string numbered = earlier == 0 ? stem : fmt::format("{}_{}", stem, earlier);
      const std::string name = options.is_object() ? options.value("name", numbered) : numbered;
      try {
        if (options.is_object())
          take_input_shape(options.value("batch_shape", options.value("batch_input_shape", Json())));
        if (class_name == "InputLayer") {
          outputs[name] = place.input;
          continue;
        }
        Call call = is_sequential ? Call{{previous}} : read_call(layer.at("inbound_nodes"));
        for (std::string& input : is_sequential ? std::span<std::string>() : call.inputs) {
          if (!outputs.contains(input)) throw UsageError("its input '{}' is not an earlier layer", input);
          input = outputs[input];
        }
        Place inner{call.inputs.at(0), place.origin, place.is_trainable,
                    place.is_for_inference || call.is_for_inference};
        inner.origin.names.push_back(name);
        inner.origin.path += "/layers/" + numbered;
        previous = is_model(class_name) ? add_model(layer, inner) : add_layer(class_name, options, call, inner);
        if (!outputs.emplace(name, previous).second) throw UsageError("another layer has the same name");
      } catch (const std::exception& error) {
        throw UsageError("layer '{}': {}", name, error.what());
      }
    }
    return is_sequential ? previous : outputs.at(only_name(config.at("output_layers"), "output"));
  }

  std::string add_layer(const std::string& class_name, const Json& config, const Call& call, const Place& place) {
    if (result_.model.layers.size() == max_layers)
      throw UsageError("the model is over the limit of {} layers", max_layers);
    if (is_keras_2_ && config.value("activation", Json()) == "hard_sigmoid")
      throw UsageError("Keras 2's hard_sigmoid, which is not Keras 3's, is not supported");
    Layer layer = keras::read_layer(class_name, config);
    layer.inputs = call.inputs;
    // Keras 3 freezes a model by freezing its layers, which can then be thawed one by one.
    if (is_keras_2_ || !config.contains("trainable")) layer.trainable = layer.trainable && place.is_trainable;
    if (!call.constants.empty()) {
      if (call.constants.size() > 1 || (class_name != "Add" && class_name != "Multiply"))
        throw UsageError("a number as its argument is not supported");
      layer.kind = class_name == "Add" ? Rescaling{1, call.constants[0]} : Rescaling{call.constants[0], 0};
    }
    if (place.is_for_inference && class_name == "Dropout") layer.kind = Dropout{0};
    if (place.is_for_inference && class_name == "BatchNormalization" && layer.trainable)
      throw UsageError("calling it with training = false is supported only if it is frozen");

    // A name need be unique only within its own model.
    layer.name = place.origin.names.back();
    if (is_taken(layer.name)) layer.name = join(place.origin.names, ".");
    while (is_taken(layer.name)) layer.name += '_';
    result_.origins[layer.name] = place.origin;
    return result_.model.layers.emplace_back(std::move(layer)).name;
  }

  bool is_taken(const std::string& name) const {
    return name.empty() || name == result_.model.input_name || result_.origins.contains(name);
  }

  void take_input_shape(const Json& batch_shape) {
    if (!result_.model.input.empty() || batch_shape.size() < 2) return;
    for (size_t axis = 1; axis < batch_shape.size(); ++axis)
      result_.model.input.push_back(batch_shape.at(axis).is_null() ? 0 : batch_shape[axis].get<int>());
  }

  KerasModel result_;
  bool is_keras_2_;
};

}  // namespace

KerasModel import_keras(std::string_view json, bool is_known_to_be_keras_2) try {
  const Json root = parse_json(json);
  // Saving to_json()'s text with json.dump wraps it in a string.
  return Importer(is_known_to_be_keras_2).run(root.is_string() ? parse_json(root.get<std::string>()) : root);
} catch (const Json::exception& error) {
  throw UsageError("it is not a Keras model: {}", error.what());
} catch (const std::out_of_range&) {
  throw UsageError("its output is not one of its layers");
}

}  // namespace raylite
