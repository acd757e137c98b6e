#pragma once

#include "base/trace.hpp"
#include "trainer/group/rank.hpp"
#include "trainer/reports/activity.hpp"

namespace raylite::trainer {

/// Accounts for one rank's time. It reports that in `timing` events, and a few steps' details in a `spans` event.
class Timekeeper {
 public:
  explicit Timekeeper(Rank& rank) : rank_(rank) {}

  struct Scope {
    Timekeeper& keeper;
    const char* name;
    Activity outer;
    Clock::time_point start = keeper.switched_at_;
    ~Scope();
  };

  /// The time until the result is destroyed counts to the `activity`, except for what a nested call takes.
  [[nodiscard]] Scope count(Activity activity, const char* name) { return {*this, name, switch_to(activity)}; }
  decltype(auto) during(Activity activity, const char* name, const auto& work) {
    const Scope scope = count(activity, name);
    return work();
  }

  Trace& trace() { return trace_; }
  /// Where the trace is to start, or negative if none is wanted any more. All ranks must agree on it.
  int64_t& first_traced_step() { return first_traced_step_; }

  // All ranks call these together: when a generation begins, between steps, and after the last.
  void begin(int64_t step);
  void meet(int64_t step);
  void end(int64_t step);

 private:
  /// Returns the last.
  Activity switch_to(Activity activity);
  void report_timing(int64_t step);
  void report_spans(int64_t step);

  Rank& rank_;
  Activity activity_ = Activity::other;
  std::array<Clock::duration, activity_names.size()> unreported_{};
  Clock::time_point switched_at_ = never;
  Clock::time_point began_at_;
  Clock::time_point reported_at_;
  int64_t reported_step_ = 0;
  Trace trace_;
  int64_t first_traced_step_ = -1;
  std::optional<int64_t> traced_since_;  ///< In this generation.
};

}  // namespace raylite::trainer
