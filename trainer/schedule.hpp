#pragma once

#include <algorithm>
#include <cmath>

#include "trainer/data/order.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// Applies `scale_with_workers`, once.
inline void scale_rate(Job& job, double workers) {
  auto& optimizer = job.optimizer;
  if (!std::exchange(optimizer.scale_with_workers, false)) return;
  optimizer.schedule.warmup_from = optimizer.schedule.warmup_from.value_or(optimizer.learning_rate);
  optimizer.learning_rate *= workers;
}

/// Fixes what a job leaves to the number of workers, so that the result means the same on any number.
inline void settle_recipe(Job& job, WorkerRange workers) {
  scale_rate(job, job.train.global_batch ? 1 : workers.most);
  job.train.workers = workers;
  job.train.global_batch =
      job.train.global_batch.value_or(std::min<int64_t>(int64_t{job.train.batch} * workers.most, 1'999'999'999));
}

/// What each step of a settled job does. Steps count from 0 here.
class Schedule {
 public:
  Schedule(const Job& job, size_t samples)
      : job_(job),
        samples_(samples),
        batch_(job.train.global_batch.value()),
        steps_per_epoch_(static_cast<int64_t>((samples + batch_ - 1) / batch_)) {}

  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t total_steps() const {
    const int64_t by_epochs = job_.train.epochs ? *job_.train.epochs * steps_per_epoch_ : INT64_MAX;
    return std::min(by_epochs, job_.train.steps.value_or(INT64_MAX));
  }

  int64_t epoch_of(int64_t step) const { return step / steps_per_epoch_; }

  /// Within its epoch, whose last batch may be short.
  data::Range positions_of(int64_t step) const {
    const size_t first = step % steps_per_epoch_ * batch_;
    return {first, std::min(first + batch_, samples_)};
  }

  uint64_t samples_before(int64_t step) const { return epoch_of(step) * samples_ + positions_of(step).first; }

  double learning_rate(int64_t step) const {
    const double warmup_steps = job_.optimizer.schedule.warmup_epochs * static_cast<double>(steps_per_epoch_);
    if (static_cast<double>(step) >= warmup_steps) return job_.optimizer.learning_rate;
    return std::lerp(job_.optimizer.schedule.warmup_from.value_or(0), job_.optimizer.learning_rate,
                     static_cast<double>(step) / warmup_steps);
  }

 private:
  const Job& job_;
  size_t samples_;
  size_t batch_;
  int64_t steps_per_epoch_;
};

}  // namespace raylite::trainer
