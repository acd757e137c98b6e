#pragma once

#include <functional>

#include "models/replica.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a run folder holds for use: its final weights or, if it has not ended, its newest checkpoint's.
struct TrainedModel {
  explicit TrainedModel(const fs::path& run);

  struct Prediction {
    const fs::path& file;
    size_t line;  ///< Of a table, from 1. For an image, 0.
    int label;
    double confidence;
    std::vector<float> outputs;  ///< As Keras gives them.
  };
  using Taker = std::function<void(const Prediction&)>;
  /// Calls `take` for each image, or each row of a table, in those files and folders.
  void predict(const std::vector<std::string>& paths, const Taker& take) const;

  std::string name_of_class(int label) const;

  /// With the preprocessing as its first layer.
  void export_to(const fs::path& keras_file) const;

  Job job;
  Model model;
  std::vector<Tensor> weights;
  std::optional<data::Encoding> encoding;

 private:
  /// One that spends no memory on training.
  std::unique_ptr<Replica> make_replica(size_t batch, const std::vector<int>& id_slots = {}) const;
  Prediction interpret(const fs::path& file, size_t line, std::span<const float> logits, Activation activation) const;
  void predict_images(const std::vector<fs::path>& files, const Taker& take) const;
  void predict_rows(const data::TableFiles& table, const Taker& take) const;
};

}  // namespace raylite::trainer
