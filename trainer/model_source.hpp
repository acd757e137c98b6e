#pragma once

#include "models/formats/keras.hpp"
#include "models/preprocess.hpp"
#include "trainer/job.hpp"

/// From a job's [model] to the model that it trains.
namespace raylite::trainer {

/// What `export` calls the layer that it puts first.
inline constexpr const char* preprocessing_layer = "preprocess";

struct StartingModel {
  KerasModel keras;
  std::vector<Tensor> weights;  ///< Empty if all start fresh.
  std::string weights_file;
  std::string fresh_layer;               ///< The one that `model.classes` replaced.
  std::vector<std::string> class_names;  ///< Of the weights, if that is known.

  Model& model() { return keras.model; }

  /// With the size of its input settled, and its layers frozen. A model that was `made` stands for the source. Mistakes
  /// are UsageErrors.
  static StartingModel load(const Job& job, const std::optional<Model>& made = {});

  void replace_last_layer(int classes);

  /// Fills in the job's, if it is open, and refuses one that the model would repeat.
  void settle_preprocessing(Job& job) const;

  /// Checks that it can be built and that the weights fit. Returns a table of its layers.
  std::string summarize(const Job& job) const;
};

Preprocess preprocess_of(Preprocessing preprocessing);

/// How the images of a job lie in memory, for a model with this input.
data::ImageFormat image_format(const Job& job, const Shape& input, ElementType type = ElementType::uint8);

}  // namespace raylite::trainer
