#include "models/resnet.hpp"

#include <fmt/core.h>

namespace raylite {

Model resnet20() {
  Model model{{32, 32, 3}};
  const auto add = [&](const Layer& layer) { return model.layers.emplace_back(layer).name; };
  const auto normalized = [&](const std::string& name, const std::string& input, int filters, int size, int strides) {
    Layer convolution(Conv2D{filters, size, Activation::linear, strides, Padding::same, false}, name + "_conv",
                      {input});
    convolution.variables["kernel"].initializer = Initializer::he_normal();
    add(convolution);
    return add({BatchNormalization{.momentum = 0.9}, name + "_bn"});
  };

  std::string x = add({Activation::relu, "stem_relu", {normalized("stem", model.input_name, 16, 3, 1)}});
  for (int block = 0; block < 9; ++block) {
    const std::string name = fmt::format("block{}", block + 1);
    const int filters = 16 << block / 3;
    const int strides = block > 0 && block % 3 == 0 ? 2 : 1;
    const std::string shortcut = strides == 1 ? x : normalized(name + "_shortcut", x, filters, 1, strides);
    const std::string first = normalized(name + "_a", x, filters, 3, strides);
    x = add({Activation::relu, name + "_a_relu", {first}});
    add({Add{}, name + "_add", {shortcut, normalized(name + "_b", x, filters, 3, 1)}});
    x = add({Activation::relu, name + "_relu"});
  }
  add({GlobalAveragePooling2D{}, "pool"});
  add({Dense{10, Activation::softmax}, "predictions"});
  return model;
}

}  // namespace raylite
