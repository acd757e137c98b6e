#include "models/layers.hpp"

#include <array>

#include "base/overloaded.hpp"

namespace raylite {
namespace {

constexpr std::array<std::string_view, std::variant_size_v<LayerKind>> class_names{"Conv2D",
                                                                                   "DepthwiseConv2D",
                                                                                   "Dense",
                                                                                   "MaxPooling2D",
                                                                                   "AveragePooling2D",
                                                                                   "GlobalMaxPooling2D",
                                                                                   "GlobalAveragePooling2D",
                                                                                   "BatchNormalization",
                                                                                   "Dropout",
                                                                                   "Flatten",
                                                                                   "Reshape",
                                                                                   "ZeroPadding2D",
                                                                                   "Rescaling",
                                                                                   "ReLU",
                                                                                   "Activation",
                                                                                   "Add",
                                                                                   "Multiply",
                                                                                   "Concatenate",
                                                                                   "Embeddings"};

template <size_t... Index>
std::array<LayerKind, sizeof...(Index)> one_of_each(std::index_sequence<Index...>) {
  return {LayerKind(std::in_place_index<Index>)...};
}

}  // namespace

std::string_view class_name_of(const LayerKind& kind) { return class_names.at(kind.index()); }

std::optional<LayerKind> layer_of_class(std::string_view class_name) {
  for (const LayerKind& kind : one_of_each(std::make_index_sequence<class_names.size()>())) {
    if (class_name_of(kind) == class_name) return kind;
  }
  return std::nullopt;
}

std::vector<std::string> variables_of(const LayerKind& kind) {
  std::vector<std::string> names;
  std::visit(Overloaded{[&](const BatchNormalization& layer) {
                          if (layer.scale) names.emplace_back("gamma");
                          if (layer.center) names.emplace_back("beta");
                          names.insert(names.end(), {"moving_mean", "moving_variance"});
                        },
                        [&](const Embeddings& layer) {
                          for (const auto& table : layer.tables) names.push_back(table.name);
                        },
                        [&](const auto& layer) {
                          if constexpr (requires { layer.use_bias; }) {
                            names.emplace_back("kernel");
                            if (layer.use_bias) names.emplace_back("bias");
                          }
                        }},
             kind);
  return names;
}

}  // namespace raylite
