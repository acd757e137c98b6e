#pragma once

#include "trainer/group/rank.hpp"
#include "trainer/inputs.hpp"
#include "trainer/server/server.hpp"

namespace raylite::trainer {

/// What a rank is to do.
struct Plan {
  std::string job_toml;  ///< Settled.
  Inputs inputs;
  std::optional<store::Blob> checkpoint;
  int64_t first_step = 0;  ///< That checkpoint's.
  bool only_evaluates = false;
  Servers servers;
  bool traces = false;
  RAYLITE_FIELDS(job_toml, inputs, checkpoint, first_step, only_evaluates, servers, traces)
};

struct RankResult {
  int64_t steps = 0;
  uint64_t samples = 0;
  double samples_per_s = 0;
  std::map<std::string, double> test_scores;
  bool is_complete = false;
  bool has_stopped_early = false;
  int64_t best_step = 0;    ///< If it ends with the weights of that.
  std::string fingerprint;  ///< Of its weights.
  RAYLITE_FIELDS(steps, samples, samples_per_s, test_scores, is_complete, has_stopped_early, best_step, fingerprint)
};

/// One rank's part in a job. Rank 0 reports the events, and ends with a checkpoint. Commands are events too: `stop`,
/// and those of the REPL.
RankResult train(Rank& rank, const Plan& plan);

}  // namespace raylite::trainer
