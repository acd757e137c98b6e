#pragma once

#include <cstdint>

namespace raylite::trainer {

/// The best score on the validation data, for early stopping and for keeping the best weights.
struct BestSoFar {
  int64_t step = 0;  ///< 0 until there is one.
  double score = 0;
  int32_t evaluations_since = 0;

  void consider(int64_t at_step, double new_score, bool is_higher_better, double min_delta) {
    const double gain = is_higher_better ? new_score - score : score - new_score;
    *this =
        step == 0 || gain > min_delta ? BestSoFar{at_step, new_score} : BestSoFar{step, score, evaluations_since + 1};
  }
};

}  // namespace raylite::trainer
