#pragma once

#include <algorithm>
#include <chrono>

namespace raylite {

using Clock = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;
using namespace std::chrono_literals;

inline constexpr Clock::time_point never = Clock::time_point::max();

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline Millis time_until(Clock::time_point deadline) {
  return std::max(0ms, std::chrono::ceil<Millis>(deadline - Clock::now()));
}

/// Counts only the time during which its owner was running, so that a process that was suspended does not wake up
/// and blame its peers for their silence. Read it at least once a second.
class AwakeClock {
 public:
  Millis now() {
    const auto real = Clock::now();
    awake_ += std::min<Clock::duration>(real - last_read_, 1s);
    last_read_ = real;
    return std::chrono::duration_cast<Millis>(awake_);
  }

 private:
  Clock::time_point last_read_ = Clock::now();
  Clock::duration awake_{};
};

}  // namespace raylite
