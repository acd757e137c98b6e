#pragma once

#include <map>

#include "models/initializer.hpp"
#include "models/layers.hpp"

namespace raylite {

/// One of a layer's tensors. The loss gains l1 × Σ|w| + l2 × Σw².
struct VariableOptions {
  std::optional<Initializer> initializer;  ///< By default, Keras's.
  double l1 = 0;
  double l2 = 0;
};

struct Layer {
  LayerKind kind;
  std::string name;                 ///< Empty for the name that Keras would give it.
  std::vector<std::string> inputs;  ///< Of earlier layers, or the model's input. Empty for the one before.
  bool trainable = true;
  std::map<std::string, VariableOptions> variables;

  template <class Kind>
    requires std::is_constructible_v<LayerKind, Kind>
  Layer(Kind kind, std::string name = {}, std::vector<std::string> inputs = {})  // NOLINT(google-explicit-constructor)
      : kind(std::move(kind)), name(std::move(name)), inputs(std::move(inputs)) {}
};

enum class Loss : uint8_t { sparse_categorical_crossentropy, binary_crossentropy };

/// A classifier. Its last layer gives one score a class, or one for two, with or without a softmax or a sigmoid.
struct Model {
  Shape input;  ///< Of one sample; for images, height, width and channels.
  std::vector<Layer> layers;
  std::string input_name = "input";
};

/// Gives every layer a name and inputs. A name that is taken twice, or an unknown input, is a UsageError.
Model spelled_out(Model model);

/// "batch_normalization" for "BatchNormalization", as Keras has it.
std::string snake_case(std::string_view class_name);

}  // namespace raylite
