#include "trainer/checkpointer.hpp"

#include "actors/cluster.hpp"
#include "base/clock.hpp"
#include "base/hash.hpp"
#include "models/cpu/simd.hpp"

namespace raylite::trainer {

Checkpointer::Checkpointer(std::function<std::string()> fingerprint_data, std::function<void(const Event&)> report)
    : data_fingerprint_(std::async(std::launch::deferred, std::move(fingerprint_data))), report_(std::move(report)) {}

bool Checkpointer::is_behind() {
  constexpr size_t most_unsaved = 4;
  std::erase_if(unsaved_, [](const store::Blob& blob) { return !blob.is_here(); });
  return unsaved_.size() >= most_unsaved;
}

void Checkpointer::take(Checkpoint checkpoint, int64_t request) {
  hand_over(true);
  event_.emplace("checkpoint").set("step", checkpoint.update.steps).set("request", request);
  object_ = std::async(std::launch::async, [this, checkpoint = std::move(checkpoint)]() mutable {
    for (const auto& [name, shape, values] : checkpoint.tensors) {
      if (cpu::simd::all_finite(values)) continue;
      throw Error("{} was NaN or infinite at step {}; try a lower learning rate", name, checkpoint.update.steps);
    }
    checkpoint.data_fingerprint = data_fingerprint_.get();
    try {
      actors::StoredObject object = actors::StoredObject::put({});
      checkpoint.encode([&](std::string_view piece) { object.append(piece); });
      return object;
    } catch (const Error& error) {
      event_.value().set("failure", error.what());
      return actors::StoredObject();
    }
  });
}

void Checkpointer::hand_over(bool waits) {
  if (!object_.valid() || (!waits && object_.wait_for(0s) != std::future_status::ready)) return;
  const actors::StoredObject object = object_.get();
  unsaved_.push_back(object.blob);
  report_(event_.value().set("object", to_hex(wire::encode(object))));
}

void collect_checkpoint(Event& event, const std::function<void(const fs::path&)>& save) {
  const auto object = wire::decode<actors::StoredObject>(from_hex(event.text("object")));
  if (event.erase("object").has("failure")) throw Error("{}", event.text("failure"));
  const actors::Cluster& cluster = actors::Cluster::current();
  const auto release = [&] {
    cluster.store().drop(object.name);
    // Not through the head, which may be away.
    scheduler::Channel origin(cluster.network(), object.blob.origin, "rank 0's node");
    origin.flush_on_close(200ms);
    if (object.blob.origin != cluster.access().agent_address) origin.post(scheduler::ReleaseObject{object.name});
  };
  try {
    save(cluster.store().fetch_object(object.name, object.blob));
  } catch (const Error&) {
    release();
    throw;
  }
  release();
}

}  // namespace raylite::trainer
