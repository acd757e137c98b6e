#include "base/waker.hpp"

#include <sys/eventfd.h>

#include "base/error.hpp"

namespace raylite {

Waker::Waker() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw_errno("cannot create an eventfd");
}

void Waker::wake() const { eventfd_write(fd(), 1); }

bool Waker::clear() const {
  eventfd_t count = 0;
  return eventfd_read(fd(), &count) == 0;
}

}  // namespace raylite
