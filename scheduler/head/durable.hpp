#pragma once

#include "scheduler/records.hpp"

/// What the head must not forget when it restarts. These are stored as msgpack, so a change to any of them, or to a
/// record in them, needs a new version of the database and a migration.
namespace raylite::scheduler {

struct DurableJob {
  JobInfo info;
  std::optional<Launch> driver;  ///< Unless the driver is a program that a user started.
  int max_restarts = 0;
  int restarts_used = 0;  ///< Since its last checkpoint.
  bool driver_ended = false;
  bool cancelled = false;
  RAYLITE_FIELDS(info, driver, max_restarts, restarts_used, driver_ended, cancelled)
};

struct DurableActor {
  ActorInfo info;
  ActorSpec spec;
  JobInfo job;            ///< A copy, since a detached actor outlives the head's memory of its job.
  std::string gang;       ///< Shared by those that must be placed together.
  std::string killed_by;  ///< Set once it must not run again.
  RAYLITE_FIELDS(info, spec, job, gang, killed_by)
};

/// Records by id. In a set of changes, an empty one has been forgotten.
struct Durable {
  std::map<std::string, std::optional<NodeInfo>> nodes;
  std::map<std::string, std::optional<DurableJob>> jobs;
  std::map<std::string, std::optional<DurableActor>> actors;

  bool is_empty() const { return nodes.empty() && jobs.empty() && actors.empty(); }
};

}  // namespace raylite::scheduler
