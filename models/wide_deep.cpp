#include "models/wide_deep.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace raylite {

Model WideDeep::model() const {
  Model model{{std::max(numbers, 1)}, {}, "numbers"};
  const auto add = [&](Layer layer, std::optional<Initializer> initializer = {}) {
    for (const std::string& variable : variables_of(layer.kind)) layer.variables[variable].initializer = initializer;
    return model.layers.emplace_back(std::move(layer)).name;
  };

  Embeddings wide{.sums = true};
  Embeddings deep;
  for (int index = 0; const auto& [name, rows, width] : features) {
    const std::string variable = replace_all(name, "/", "%2F");  // A slash parts a tensor's name from its layer's.
    wide.tables.push_back({variable, index, rows, 1});
    if (width > 0) deep.tables.push_back({variable, index, rows, width});
    ++index;
  }

  std::vector<std::string> logits;
  std::vector<std::string> inputs;
  if (numbers > 0) inputs.push_back(model.input_name);
  if (!wide.tables.empty())
    logits.push_back(add({wide, "wide_categories", {model.input_name}}, Initializer::constant(0)));
  logits.push_back(add({Dense{1}, "wide_numbers", {model.input_name}}, Initializer::constant(0)));
  if (!deep.tables.empty()) inputs.push_back(add({deep, "deep_embeddings", {model.input_name}}));
  if (!inputs.empty()) {
    std::string x = inputs.size() == 1 ? inputs[0] : add({Concatenate{}, "deep_inputs", inputs});
    for (int number = 1; const int units : hidden) {
      x = add({Dense{units, Activation::relu}, fmt::format("deep_{}", number), {x}});
      if (dropout > 0) x = add({Dropout{dropout}, fmt::format("deep_dropout_{}", number), {x}});
      ++number;
    }
    logits.push_back(add({Dense{1}, "deep_logit", {x}}));
  }
  add({Add{}, "logit", logits});
  add({Activation::sigmoid, "probability"});
  return model;
}

}  // namespace raylite
