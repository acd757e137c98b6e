#pragma once

#include <functional>

#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a run folder holds for use: its final weights or, if it has not ended, its newest checkpoint's.
struct TrainedModel {
  explicit TrainedModel(const fs::path& run);

  struct Prediction {
    int label;
    double confidence;
    std::vector<float> outputs;  ///< As Keras gives them.
  };
  /// Calls `take` for each image file in turn.
  void predict(const std::vector<fs::path>& files,
               const std::function<void(const fs::path&, const Prediction&)>& take) const;

  std::string name_of_class(int label) const;

  /// With the preprocessing as its first layer.
  void export_to(const fs::path& keras_file) const;

  Job job;
  Model model;
  std::vector<Tensor> weights;
};

}  // namespace raylite::trainer
