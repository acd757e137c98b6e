#pragma once

#include <string_view>

#include "models/model.hpp"

/// The text of Keras's `model.to_json()`.
namespace raylite {

/// A model, with nested ones unfolded, and where each layer was.
struct KerasModel {
  struct Origin {
    std::vector<std::string> names;  ///< Of the models around it, from the outside in, and then its own.
    std::string path;                ///< In a Keras 3 weights file.
  };

  Model model;  ///< A length of its input that the file leaves open is 0.
  std::map<std::string, Origin> origins;
};

/// From Keras 2 or 3. A layer or option that raylite lacks is a UsageError that names it.
KerasModel import_keras(std::string_view json, bool is_known_to_be_keras_2 = false);
inline Model model_from_keras(std::string_view json) { return import_keras(json).model; }

/// As a Functional model of Keras 3.
std::string to_keras(const Model& model);

/// How `other` first departs from `model`, if it does: "its layer 'dense' has units = 10, not 12".
std::optional<std::string> first_difference(const Model& model, const Model& other);

}  // namespace raylite
