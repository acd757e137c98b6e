#pragma once

#include <atomic>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "collectives/reduction.hpp"

namespace raylite {

/// A collective was aborted, timed out, or was not the same on all ranks.
class CollectiveError : public Error {
 public:
  using Error::Error;
};

namespace collectives {

/// Decides when waiting for a peer must end.
class Patience {
 public:
  /// How often a sleeping rank looks for an abort.
  static constexpr Millis check_interval = 5ms;

  explicit Patience(Millis timeout) : timeout_(timeout) {}

  /// Any thread may call this.
  void abort() { aborted_ = true; }
  bool is_aborted() const { return aborted_; }
  void confirm_abort() { all_aborted_ = true; }
  bool have_all_aborted() const { return all_aborted_; }
  Millis timeout() const { return timeout_; }

  void check_aborted() const {
    if (aborted_) throw CollectiveError("the collective was aborted");
  }

  /// Throws if a wait for `peer` that began at `since` must end.
  void check(Clock::time_point since, int peer) const {
    check_aborted();
    if (Clock::now() - since > timeout_) {
      aborted_ = true;  // The ranks are out of step for good.
      throw CollectiveError("rank {} did not take part in a collective within {} s", peer, timeout_ / 1.0s);
    }
  }

 private:
  Millis timeout_;
  mutable std::atomic<bool> aborted_ = false;
  std::atomic<bool> all_aborted_ = false;
};

/// A buffer cut into one part for each rank, in rank order. Parts may differ in length, or be empty.
struct Parts {
  std::span<std::byte> whole;
  std::vector<size_t> ends;

  std::span<std::byte> of(int rank) const {
    const size_t start = rank == 0 ? 0 : ends[rank - 1];
    return whole.subspan(start, ends[rank] - start);
  }

  static Parts even(std::span<std::byte> whole, size_t element_bytes, int ranks) {
    Parts parts{whole};
    for (int rank = 1; rank <= ranks; ++rank)
      parts.ends.push_back(whole.size() / element_bytes * rank / ranks * element_bytes);
    return parts;
  }

  static Parts all_with(int owner, std::span<std::byte> whole, int ranks) {
    Parts parts{whole};
    for (int rank = 0; rank < ranks; ++rank) parts.ends.push_back(rank < owner ? 0 : whole.size());
    return parts;
  }
};

/// Up to `limit` bytes of `part` from `offset`; empty past its end.
inline std::span<std::byte> piece_of(std::span<std::byte> part, size_t offset, size_t limit) {
  offset = std::min(offset, part.size());
  return part.subspan(offset, std::min(limit, part.size() - offset));
}

/// The three ways to move host memory between ranks from which the collectives are made.
class Transport {
 public:
  static constexpr size_t max_note_bytes = 16 * 1024 + 64;

  virtual ~Transport() = default;

  /// Every rank's note, in rank order, valid until the next call. A note is a header and then a payload.
  virtual std::span<const std::string_view> share_notes(std::string_view header, std::string_view payload) = 0;

  /// Leaves in each rank's own part the combination of that part from all ranks. Other parts are left undefined.
  virtual void reduce_scatter(const Parts& parts, const Reduction& reduction) = 0;

  /// Fills in every rank's part from that rank.
  virtual void allgather(const Parts& parts) = 0;
};

}  // namespace collectives
}  // namespace raylite
