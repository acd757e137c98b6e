#pragma once

#include <atomic>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace raylite {

/// A collective was aborted, timed out, or was not the same on all ranks.
class CollectiveError : public Error {
 public:
  using Error::Error;
};

namespace collectives {

/// Decides when waiting for a peer must end. A subgroup's ends with its parent's.
class Patience {
 public:
  /// How often a sleeping rank looks for an abort.
  static constexpr Millis check_interval = 5ms;

  explicit Patience(Millis timeout, const Patience* parent = nullptr) : timeout_(timeout), parent_(parent) {}

  Millis timeout() const { return timeout_; }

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
    if (Clock::now() - since <= timeout_) return;
    abort();  // The ranks are out of step for good.
    throw CollectiveError("rank {} did not take part in a collective within {} s", peer, timeout_ / 1.0s);
  }

 private:
  Millis timeout_;
  const Patience* parent_;
  mutable std::atomic<bool> aborted_ = false;
  std::atomic<bool> all_aborted_ = false;
};

}  // namespace collectives
}  // namespace raylite
