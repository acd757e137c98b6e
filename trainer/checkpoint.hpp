#pragma once

#include <optional>

#include "models/model.hpp"
#include "models/optimizer.hpp"

namespace raylite::trainer {

/// All that a run needs to go on from a step. The position in the data follows from the step.
struct Checkpoint {
  static constexpr int format_version = 1;

  std::vector<Tensor> tensors;  ///< The weights, and the optimizer's state.
  UpdateState update;
  std::optional<double> learning_rate;  ///< If it was set from the REPL.
  size_t train_samples = 0;
  std::string data_fingerprint;

  std::vector<Tensor> weights() &&;

  /// A safetensors file, with the scalars and a checksum in its metadata.
  std::string encode() const;
  static Checkpoint decode(std::string bytes);
};

}  // namespace raylite::trainer
