#pragma once

#include "base/files.hpp"
#include "models/shape.hpp"
#include "trainer/group/event.hpp"

namespace raylite::trainer {

/// A TensorBoard event file. Each job makes its own, so a record that a kill has cut short spoils no later one.
class EventFile {
 public:
  explicit EventFile(const fs::path& folder);

  /// Makes TensorBoard drop what was logged after that step, by this job or an earlier one.
  void go_on_from(int64_t step);
  /// The numbers of a `step` or `eval` event, or a `checkpoint` event's `histograms`.
  void add(const Event& event);

 private:
  File file_;
};

/// The value of that field, for the weights among a checkpoint's tensors.
std::string histograms_of(const std::vector<Tensor>& tensors);

}  // namespace raylite::trainer
