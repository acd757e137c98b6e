#pragma once

#include "base/error.hpp"

namespace raylite {

/// The method, or the actor's constructor, threw.
class ActorThrew : public Error {
 public:
  using Error::Error;
};

/// The actor's process ended before it answered. The call ran once or not at all.
class ActorLost : public Error {
 public:
  using Error::Error;
};

/// The wait ran out. The call goes on, and can be waited for again.
class TimedOut : public Error {
 public:
  using Error::Error;
};

}  // namespace raylite
