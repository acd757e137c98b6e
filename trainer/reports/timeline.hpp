#pragma once

#include <map>

#include "base/trace.hpp"
#include "trainer/group/event.hpp"

namespace raylite::trainer {

/// Joins the ranks' `spans` events.
class Timeline {
 public:
  /// Returns whether all ranks' are there.
  bool add(const Event& spans);

  /// In Chrome's trace format.
  std::string to_json() const;
  /// Where the mean rank's step goes, by op.
  std::string to_table() const;
  int64_t steps() const { return lanes_.begin()->second.steps; }

 private:
  struct Lane {
    std::string node;
    int64_t steps = 0;
    std::vector<Trace::Span> spans;
  };
  std::map<int64_t, Lane> lanes_;
};

}  // namespace raylite::trainer
