#include "trainer/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace raylite::trainer {

void scale_rate(OptimizerRecipe& optimizer, double workers) {
  if (!std::exchange(optimizer.scale_with_workers, false)) return;
  optimizer.schedule.warmup_from = optimizer.schedule.warmup_from.value_or(optimizer.learning_rate);
  optimizer.learning_rate *= workers;
}

void settle_recipe(Job& job, WorkerRange workers) {
  for (OptimizerRecipe* recipe : Job::recipes_of(job)) scale_rate(*recipe, job.train.global_batch ? 1 : workers.most);
  job.train.workers = workers;
  job.train.global_batch =
      job.train.global_batch.value_or(std::min<int64_t>(int64_t{job.train.batch} * workers.most, 1'999'999'999));
}

Schedule::Schedule(const Job& job, size_t samples)
    : job_(job),
      samples_(samples),
      batch_(job.train.global_batch.value()),
      steps_per_epoch_(static_cast<int64_t>((samples + batch_ - 1) / batch_)) {}

int64_t Schedule::total_steps() const {
  const int64_t by_epochs = job_.train.epochs ? *job_.train.epochs * steps_per_epoch_ : INT64_MAX;
  return std::min(by_epochs, job_.train.steps.value_or(INT64_MAX));
}

data::Range Schedule::positions_of(int64_t step) const {
  const size_t first = step % steps_per_epoch_ * batch_;
  return {first, std::min(first + batch_, samples_)};
}

double Schedule::learning_rate(int64_t step, size_t group) const {
  const OptimizerRecipe& optimizer = *Job::recipes_of(job_).at(group);
  const auto now = static_cast<double>(step);
  const double warmup_steps = optimizer.schedule.warmup_epochs * static_cast<double>(steps_per_epoch_);
  const double rate = decayed_rate(optimizer, now, warmup_steps);
  return now >= warmup_steps ? rate : std::lerp(optimizer.schedule.warmup_from.value_or(0), rate, now / warmup_steps);
}

double Schedule::decayed_rate(const OptimizerRecipe& optimizer, double step, double warmup_steps) const {
  using Kind = RateSchedule::Kind;
  const RateSchedule& schedule = optimizer.schedule;
  const double rate = optimizer.learning_rate;
  const auto epoch = static_cast<double>(steps_per_epoch_);
  double period = schedule.kind == Kind::polynomial || schedule.kind == Kind::cosine
                      ? std::max(1.0, static_cast<double>(total_steps()) - warmup_steps)
                      : epoch;
  if (schedule.decay_epochs) period = *schedule.decay_epochs * epoch;
  if (schedule.decay_steps) period = static_cast<double>(*schedule.decay_steps);
  const double periods = std::max(0.0, step - warmup_steps) / period;
  const double progress = std::min(periods, 1.0);

  switch (schedule.kind) {
    case Kind::constant: break;
    case Kind::step: return rate * std::pow(schedule.decay_rate, std::floor(step / period));
    case Kind::piecewise: {
      const auto passed = std::ranges::count_if(schedule.epochs, [&](double start) { return step >= start * epoch; });
      return passed == 0 ? rate : rate * schedule.factors.at(passed - 1);
    }
    case Kind::exponential:
      return rate * std::pow(schedule.decay_rate, schedule.staircase ? std::floor(periods) : periods);
    case Kind::polynomial: return std::lerp(schedule.end_learning_rate, rate, std::pow(1 - progress, schedule.power));
    case Kind::cosine: return rate * std::lerp(schedule.alpha, 1.0, (1 + std::cos(std::numbers::pi * progress)) / 2);
  }
  return rate;
}

}  // namespace raylite::trainer
