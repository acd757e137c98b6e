#include "trainer/reports/timekeeper.hpp"

#include "actors/cluster.hpp"
#include "base/hash.hpp"
#include "base/wire/codec.hpp"

namespace raylite::trainer {
namespace {

constexpr int64_t most_traced_steps = 100;
/// Of all ranks together, which keeps the file to some tens of megabytes.
constexpr size_t most_spans = 300'000;

}  // namespace

Timekeeper::Scope::~Scope() {
  const Activity own = keeper.switch_to(outer);
  keeper.trace_.add(activity_names.at(static_cast<size_t>(own)), name, start, keeper.switched_at_ - start);
}

Activity Timekeeper::switch_to(Activity activity) {
  const auto now = Clock::now();
  unreported_.at(static_cast<size_t>(activity_)) += now - std::min(now, std::exchange(switched_at_, now));
  return std::exchange(activity_, activity);
}

void Timekeeper::begin(int64_t step) {
  if (switched_at_ == never) {
    began_at_ = reported_at_ = switched_at_ = Clock::now();
    reported_step_ = step;
  }
  trace_.finish();  // It starts afresh, with this generation's ranks.
  traced_since_.reset();
  meet(step);
}

void Timekeeper::meet(int64_t step) {
  // Often at first, and seldom in a long or large job, whose log it would fill.
  const auto now = Clock::now();
  if (now - reported_at_ > std::clamp<Clock::duration>((now - began_at_) / 10, 1s, 10s) * (1 + rank_.size() / 8) &&
      step > reported_step_)
    report_timing(step);

  if (first_traced_step_ < 0 || step < first_traced_step_) return;
  if (!traced_since_) {
    rank_.collectives().barrier();  // It gives the ranks one origin, whatever their machines' clocks say.
    trace_.start();
    traced_since_ = step;
  } else if (step >= *traced_since_ + most_traced_steps) {
    report_spans(step);
    first_traced_step_ = -1;
  } else if (trace_.size() * rank_.size() > most_spans) {
    report_spans(step);
  }
}

void Timekeeper::end(int64_t step) {
  report_timing(step);
  report_spans(step);
}

void Timekeeper::report_timing(int64_t step) {
  switch_to(activity_);
  Event event("timing");
  event.set("step", step)
      .set("steps", step - std::exchange(reported_step_, step))
      .set("rank", rank_.index())
      .set("workers", rank_.size())
      .set("node", actors::Cluster::current().access().node);
  for (auto spent = unreported_.begin(); const char* name : activity_names)
    event.set(seconds_field(name), std::chrono::duration<double>(std::exchange(*spent++, {})).count());
  reported_at_ = switched_at_;
  rank_.report(event);
}

void Timekeeper::report_spans(int64_t step) {
  if (!trace_.is_on() || traced_since_ == step) return;
  rank_.report(Event("spans")
                   .set("rank", rank_.index())
                   .set("workers", rank_.size())
                   .set("node", actors::Cluster::current().access().node)
                   .set("steps", step - traced_since_.value_or(step))
                   .set("spans", to_hex(wire::encode(trace_.finish()))));
}

}  // namespace raylite::trainer
