#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace raylite {

/// A collective was aborted, timed out, or was not the same on all ranks.
class CollectiveError : public Error {
 public:
  using Error::Error;
};

class CollectiveTimedOut : public CollectiveError {
 public:
  using CollectiveError::CollectiveError;
};

namespace collectives {

inline constexpr std::string_view peer_is_gone = "a rank's memory cannot be read";

/// Decides when waiting for a peer must end. A subgroup's ends with its parent's.
class Patience {
 public:
  /// How often a sleeping rank looks for an abort.
  static constexpr Millis check_interval = 5ms;

  explicit Patience(Millis timeout, const Patience* parent = nullptr) : timeout_(timeout), parent_(parent) {}

  Millis timeout() const { return timeout_; }

  /// Called by the waiting thread once a wait has lasted a minute, or a quarter of the timeout.
  std::function<void()> on_long_wait;

  // Any thread may call these.
  void abort() const { aborted_ = true; }
  void confirm_abort() { all_aborted_ = true; }
  bool is_aborted() const { return aborted_ || (parent_ != nullptr && parent_->is_aborted()); }
  bool have_all_aborted() const { return all_aborted_ || (parent_ != nullptr && parent_->have_all_aborted()); }

  void check_aborted() const {
    if (is_aborted()) throw CollectiveError("the collective was aborted");
  }

  /// Throws if a wait for `peer` that began at `since` must end.
  void check(Clock::time_point since, int peer) const {
    check_aborted();
    const auto waited = Clock::now() - since;
    if (on_long_wait && waited > std::min<Millis>(1min, timeout_ / 4) && std::exchange(reported_wait_, since) != since)
      on_long_wait();
    if (waited <= timeout_) return;
    abort();  // The ranks are out of step for good.
    throw CollectiveTimedOut("rank {} did not take part in a collective within {} s", peer, timeout_ / 1.0s);
  }

 private:
  Millis timeout_;
  const Patience* parent_;
  mutable Clock::time_point reported_wait_;
  mutable std::atomic<bool> aborted_ = false;
  std::atomic<bool> all_aborted_ = false;
};

}  // namespace collectives
}  // namespace raylite
