#pragma once

#include "trainer/group/state_keeper.hpp"

/// What a worker group's coordinator and its members tell each other while a function runs.
namespace raylite::group {

/// A member streams these.
struct Notice {
  enum class Kind : uint8_t {
    event,       ///< `text` is its JSON.
    ready,       ///< It has left `generation`, for the reason in `text` if that failed, and waits for the next.
    joined,      ///< It is connected, and has the group's state.
    progressed,  ///< It has made its first commit in this generation.
    stalled,     ///< It has waited long in a collective.
    finished,    ///< Its elastic part is done, unless the group changes before all are.
  };

  Kind kind = Kind::event;
  int generation = 0;
  std::string text;

  // With `ready`.
  collectives::Contact contact;
  std::string device;
  bool is_elastic = false;
  bool timed_out = false;
  StateKeeper::Holding holding = StateKeeper::Holding::initial;

  // With `joined`.
  collectives::Choice choice;

  RAYLITE_FIELDS(kind, generation, text, contact, device, is_elastic, timed_out, holding, choice)
};

struct Task {
  int run = 0;
  std::string function;
  int index = 0;  ///< These two hold until a group forms.
  int size = 0;
  bool keeps_group = false;
  RAYLITE_FIELDS(run, function, index, size, keeps_group)
};

struct Formation {
  int generation = 0;
  int index = 0;
  std::vector<collectives::Contact> contacts;
  CollectiveKind kind = CollectiveKind::automatic;
  int64_t timeout_ms = 0;
  std::string reason;  ///< Empty for a run's first.
  RAYLITE_FIELDS(generation, index, contacts, kind, timeout_ms, reason)
};

/// Each is the latest generation, or run, that it applies to. So one that comes early or late does the right thing.
struct Orders {
  int regroup = 0;  ///< Leave it at the next commit.
  int abort = 0;
  int all_have_aborted = 0;
  int release = 0;
  int cancel_run = 0;
  RAYLITE_FIELDS(regroup, abort, all_have_aborted, release, cancel_run)
};

}  // namespace raylite::group
