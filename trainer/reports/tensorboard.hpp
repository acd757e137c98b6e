#pragma once

#include "base/files.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/group/event.hpp"

namespace raylite::trainer {

/// A TensorBoard event file. Each job makes its own, so a record that a kill has cut short spoils no later one.
class EventFile {
 public:
  explicit EventFile(const fs::path& folder);

  /// Makes TensorBoard drop what was logged after that step, by this job or an earlier one.
  void go_on_from(int64_t step);
  /// The numbers of a `step` or `eval` event.
  void add(const Event& event);
  void add_histograms(const Checkpoint& checkpoint);

 private:
  File file_;
};

}  // namespace raylite::trainer
