#pragma once

#include "base/files.hpp"

namespace raylite {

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
