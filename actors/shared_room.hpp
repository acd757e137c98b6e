#pragma once

#include <memory>

#include "base/device/buffer.hpp"

namespace raylite::actors {

/// Shareable memory for one large call to an actor on this node, which reads it in place. It is reused once dropped,
/// because touching fresh pages takes several times as long as the copy itself. Set `used_bytes` before that.
struct SharedRoom {
  static std::shared_ptr<SharedRoom> lease();

  Buffer buffer;
  size_t used_bytes = 0;
};

}  // namespace raylite::actors
