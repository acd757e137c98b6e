#pragma once

#include "actors/object.hpp"
#include "trainer/group/rank.hpp"
#include "trainer/inputs.hpp"

namespace raylite::trainer {

/// Lets an event hand the driver something large.
Event with_object(Event event, const actors::StoredObject& object);
actors::StoredObject take_object(Event& event);

struct RankResult {
  int64_t steps = 0;
  uint64_t samples = 0;
  double training_seconds = 0;
  bool is_complete = false;
  std::string fingerprint;  ///< Of its weights.
  std::string safetensors;  ///< From rank 0 alone.
  RAYLITE_FIELDS(steps, samples, training_seconds, is_complete, fingerprint, safetensors)
};

/// One rank's part in training a settled job. Rank 0 reports the events. Commands are events too: `stop`, and those
/// of the REPL.
RankResult train(Rank& rank, const Job& job, const Inputs& inputs);

}  // namespace raylite::trainer
