#pragma once

#include <poll.h>

#include <span>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace raylite {

/// `poll`, but it stays awake for a moment first, giving way to any thread that has work. Waking a core that has gone
/// idle can take longer than a whole call, above all in a virtual machine.
void poll_eagerly(std::span<pollfd> watched, Millis timeout);

/// Lets one thread end another's wait on file descriptors.
class Waker {
 public:
  Waker();

  void wake() const;
  /// Whether it was woken since the last call.
  bool clear() const;

  /// Readable from `wake` until `clear`.
  int fd() const { return event_.get(); }

 private:
  Descriptor event_;
};

}  // namespace raylite
