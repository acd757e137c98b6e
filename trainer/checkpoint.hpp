#pragma once

#include <functional>
#include <optional>

#include "base/files.hpp"
#include "models/optimizer.hpp"
#include "models/shape.hpp"
#include "trainer/best_so_far.hpp"

namespace raylite::trainer {

/// All that a run needs to go on from a step. The position in the data follows from the step.
struct Checkpoint {
  static constexpr int format_version = 1;
  static constexpr const char* best_prefix = "best/";
  static constexpr const char* optimizer_prefix = "optimizer/";

  std::vector<Tensor> tensors;  ///< The weights, the optimizer's state, and any best weights.
  UpdateState update;
  std::optional<double> learning_rate;  ///< If it was set from the REPL.
  size_t train_samples = 0;
  BestSoFar best;
  std::string data_fingerprint;

  /// Those that the run ends with: the best, if it keeps them.
  std::vector<Tensor> take_weights();

  /// A safetensors file, with the scalars and a checksum in its metadata.
  void encode(const std::function<void(std::string_view)>& write) const;

  /// The tensors point into the bytes, and share their `owner`.
  static Checkpoint decode(std::string_view bytes, const std::shared_ptr<const void>& owner = {});
  static Checkpoint read(const fs::path& file);
};

}  // namespace raylite::trainer
