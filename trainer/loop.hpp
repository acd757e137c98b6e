#pragma once

#include "trainer/group/rank.hpp"
#include "trainer/inputs.hpp"

namespace raylite::trainer {

/// The command that ends training after the current step.
inline constexpr std::string_view stop_command = "stop";

struct RankResult {
  int64_t steps = 0;
  uint64_t samples = 0;
  double training_seconds = 0;
  bool is_complete = false;
  std::string fingerprint;  ///< Of its weights.
  std::string safetensors;  ///< From rank 0 alone.
  RAYLITE_FIELDS(steps, samples, training_seconds, is_complete, fingerprint, safetensors)
};

/// One rank's part in training a settled job. Rank 0 reports `start`, `step` and `eval` events.
RankResult train(Rank& rank, const Job& job, const Inputs& inputs);

}  // namespace raylite::trainer
