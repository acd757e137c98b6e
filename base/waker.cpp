#include "base/waker.hpp"

#include <sched.h>
#include <sys/eventfd.h>

#include "base/error.hpp"

namespace raylite {

void poll_eagerly(std::span<pollfd> watched, Millis timeout) {
  constexpr auto awake_for = 200us;
  for (const auto until = Clock::now() + awake_for; Clock::now() < until; sched_yield()) {
    if (poll(watched.data(), watched.size(), 0) != 0) return;
  }
  poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
}

Waker::Waker() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw_errno("cannot create an eventfd");
}

void Waker::wake() const { eventfd_write(fd(), 1); }

bool Waker::clear() const {
  eventfd_t count = 0;
  return eventfd_read(fd(), &count) == 0;
}

}  // namespace raylite
