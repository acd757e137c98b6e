#pragma once

#include "actors/errors.hpp"
#include "collectives/group.hpp"
#include "scheduler/records.hpp"
#include "trainer/group/event.hpp"

namespace raylite {

/// The ranks of one generation of a worker group.
struct Lineup {
  std::vector<scheduler::ActorInfo> members;
  std::vector<std::string> devices;
  collectives::Choice choice;
};

struct GroupOptions {
  int workers = 1;
  /// Makes the group elastic: it starts with at least this many, grows to `workers`, and replaces those that it loses.
  int min_workers = 0;
  /// How often in a row a worker is replaced without getting a step done.
  int max_restarts = 3;
  int cpus = 1;  ///< For each worker, as are `gpus`.
  int gpus = 0;
  bool computes_on_gpus = true;  ///< If not, the workers only hold them, for programs that they start.
  scheduler::Placement placement = scheduler::Placement::pack;
  double wait_seconds = 0;
  CollectiveKind collective = CollectiveKind::automatic;
  Millis collective_timeout = collectives::default_timeout;

  /// Gets what the ranks report, and `waiting` while there are too few. By default each is printed as a line of JSON.
  std::function<void(const Event&)> on_event;
  std::function<void(const Lineup&)> on_formed;
  /// Called again and again while the state is only on nodes that are leaving, or there is no room for enough workers.
  /// It is time to save it.
  std::function<void(const std::string& reason)> on_stranded;
  /// While the group waits, `on_wakeup` is called whenever this is readable. It may send a command, or throw.
  int wakeup_fd = -1;
  std::function<void()> on_wakeup;
};

/// An elastic group has lost every worker that held its state. It can run again, from a saved one.
class StateLost : public ActorLost {
 public:
  using ActorLost::ActorLost;
};

}  // namespace raylite
