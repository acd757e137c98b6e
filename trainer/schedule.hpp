#pragma once

#include "trainer/data/order.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// Applies `scale_with_workers`, once.
void scale_rate(OptimizerRecipe& optimizer, double workers);

/// Fixes what a job leaves to the number of workers, so that the result means the same on any number.
void settle_recipe(Job& job, WorkerRange workers);

/// What each step of a settled job does. Steps count from 0 here.
class Schedule {
 public:
  Schedule(const Job& job, size_t samples);

  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t total_steps() const;
  int64_t epoch_of(int64_t step) const { return step / steps_per_epoch_; }

  /// Within its epoch, whose last batch may be short.
  data::Range positions_of(int64_t step) const;
  uint64_t samples_before(int64_t step) const { return epoch_of(step) * samples_ + positions_of(step).first; }

  double learning_rate(int64_t step, size_t group = 0) const;

 private:
  double decayed_rate(const OptimizerRecipe& optimizer, double step, double warmup_steps) const;

  const Job& job_;
  size_t samples_;
  size_t batch_;
  int64_t steps_per_epoch_;
};

}  // namespace raylite::trainer
