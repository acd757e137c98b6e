#pragma once

#include <map>

#include "trainer/group/event.hpp"
#include "trainer/reports/activity.hpp"

namespace raylite::trainer {

/// Adds up the ranks' `timing` events.
class TimeSummary {
 public:
  void add(const Event& timing);
  /// For when the ranks' numbers pass to other workers.
  void forget_ranks() { ranks_.clear(); }

  /// Sets the mean rank's seconds in each activity, and names any rank that holds the others up.
  void write_to(Event& done) const;

 private:
  struct OwnWork {
    std::string node;
    double seconds = 0;
    int64_t steps = 0;
    double per_step() const { return seconds / static_cast<double>(std::max<int64_t>(steps, 1)); }
  };

  std::array<double, activity_names.size()> seconds_{};
  std::map<int64_t, OwnWork> ranks_;
};

}  // namespace raylite::trainer
