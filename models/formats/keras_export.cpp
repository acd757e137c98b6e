#include "models/build.hpp"
#include "models/formats/keras.hpp"
#include "models/formats/keras_layer.hpp"

namespace raylite {
namespace {

/// Keras numbers the layers of a weights file in an order of its own: furthest from the output first, and then as a
/// search from there meets them.
std::vector<Layer> in_keras_order(std::vector<Layer> layers) {
  std::map<std::string, const Layer*> by_name;
  std::map<std::string, int> depths;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    by_name[layer->name] = &*layer;
    for (const std::string& input : layer->inputs) depths[input] = std::max(depths[input], depths[layer->name] + 1);
  }
  std::map<std::string, size_t> met;
  for (std::vector stack{layers.back().name}; !stack.empty();) {
    const auto layer = by_name.find(stack.back());
    stack.pop_back();
    if (layer != by_name.end() && met.emplace(layer->first, met.size()).second)
      stack.insert(stack.end(), layer->second->inputs.rbegin(), layer->second->inputs.rend());
  }
  std::ranges::sort(layers, {}, [&](const Layer& layer) { return std::pair(-depths[layer.name], met[layer.name]); });
  return layers;
}

Json batch_of(const Shape& shape) {
  Json lengths = shape;
  lengths.insert(lengths.begin(), nullptr);
  return lengths;
}

Json entry(std::string_view class_name, const Json& config, const Json& nodes) {
  return {{"module", "keras.layers"},
          {"class_name", class_name},
          {"config", config},
          {"name", config["name"]},
          {"inbound_nodes", nodes}};
}

Json layers_of(const Model& given) {
  const Model model = spelled_out(given);
  auto shapes = graph::build(model).shapes;
  shapes[model.input_name] = model.input;
  Json layers = Json::array(
      {entry("InputLayer", {{"name", model.input_name}, {"batch_shape", batch_of(model.input)}}, Json::array())});
  for (const Layer& layer : in_keras_order(model.layers)) {
    Json inputs = Json::array();
    for (const std::string& input : layer.inputs) {
      inputs.push_back(
          {{"class_name", "__keras_tensor__"},
           {"config", {{"shape", batch_of(shapes[input])}, {"dtype", "float32"}, {"keras_history", {input, 0, 0}}}}});
    }
    const Json call{{"args", inputs.size() == 1 ? inputs : Json::array({inputs})}, {"kwargs", Json::object()}};
    layers.push_back(entry(class_name_of(layer.kind), keras::config_of(layer), Json::array({call})));
  }
  return layers;
}

}  // namespace

std::string to_keras(const Model& model) {
  const Json layers = layers_of(model);
  const auto end = [](const Json& layer) { return Json::array({Json::array({layer["name"], 0, 0})}); };
  const Json config{{"name", "model"},
                    {"layers", layers},
                    {"input_layers", end(layers.front())},
                    {"output_layers", end(layers.back())}};
  return Json{{"module", "keras.src.models.functional"},
              {"class_name", "Functional"},
              {"config", config},
              {"registered_name", "Functional"}}
             .dump() +
         "\n";
}

std::optional<std::string> first_difference(const Model& model, const Model& other) {
  if (model.input != other.input)
    return fmt::format("its input is {}, not {}", describe(model.input), describe(other.input));
  if (model.layers.size() != other.layers.size())
    return fmt::format("it has {} layers, not {}", model.layers.size(), other.layers.size());
  const Json others = layers_of(other);
  for (auto theirs = others.begin(); const Json& ours : layers_of(model)) {
    const std::string name = ours["name"];
    for (const Json& config : {ours["config"], (*theirs)["config"]}) {
      for (const auto& [key, unused] : config.items()) {
        const Json value = ours["config"].value(key, Json());
        const Json given = (*theirs)["config"].value(key, Json());
        if (value != given)
          return fmt::format("its layer '{}' has {} = {}, not {}", name, key, value.dump(), given.dump());
      }
    }
    if (ours != *theirs++) return fmt::format("its layer '{}' is of another kind, or has other inputs", name);
  }
  return std::nullopt;
}

}  // namespace raylite
