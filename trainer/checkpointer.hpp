#pragma once

#include <deque>
#include <future>

#include "actors/object.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/group/event.hpp"

namespace raylite::trainer {

/// Rank 0's side of checkpoints: it encodes them beside the next steps, and leaves them in the store for the driver.
class Checkpointer {
 public:
  /// `fingerprint_data` runs once, in the background. `report` gets each `checkpoint` event, on the caller's thread.
  Checkpointer(std::function<std::string()> fingerprint_data, std::function<void(const Event&)> report);

  /// Whether the driver has yet to save several earlier ones.
  bool is_behind();

  void take(Checkpoint checkpoint, int64_t request);
  /// Reports the one in hand, if it is ready or if this `waits`.
  void hand_over(bool waits);

 private:
  std::shared_future<std::string> data_fingerprint_;
  std::function<void(const Event&)> report_;
  std::optional<Event> event_;
  std::future<actors::StoredObject> object_;
  std::deque<store::Blob> unsaved_;
};

/// The driver's side: passes such an event's file to `save`, which may move it, and then frees it.
void collect_checkpoint(Event& event, const std::function<void(const fs::path&)>& save);

}  // namespace raylite::trainer
