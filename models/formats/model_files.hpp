#pragma once

#include "base/files.hpp"
#include "models/formats/keras.hpp"

/// Files of models and weights. Each is told by its content, and errors name it.
namespace raylite {

struct ModelFile {
  KerasModel keras;
  std::vector<Tensor> weights;           ///< None in JSON.
  std::vector<std::string> class_names;  ///< Only in a file that raylite exported.
};

/// Keras's JSON, `.keras` or `.h5`.
ModelFile read_model_file(const fs::path& file);

/// Safetensors, or any of Keras's files that hold weights. Some of those name no layers, and then `model` does.
std::vector<Tensor> read_weights_file(const fs::path& file, const KerasModel& model);
bool is_keras_archive(const fs::path& file);

/// A `.keras` file. Its metadata.json also gets the `class_names`.
void write_keras_file(const fs::path& file, const Model& model, const std::vector<Tensor>& weights,
                      const std::vector<std::string>& class_names);

}  // namespace raylite
