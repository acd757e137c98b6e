#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "collectives/patience.hpp"
#include "collectives/reduction.hpp"

namespace raylite::collectives {

using Bytes = std::span<std::byte>;

/// A buffer cut into one part for each rank, in rank order. Parts may differ in length, or be empty.
struct Parts {
  Bytes whole;
  std::vector<size_t> ends;

  Bytes of(int rank) const {
    const size_t start = rank == 0 ? 0 : ends[rank - 1];
    return whole.subspan(start, ends[rank] - start);
  }

  size_t longest() const {
    size_t bytes = 0;
    for (int rank = 0; rank < std::ssize(ends); ++rank) bytes = std::max(bytes, of(rank).size());
    return bytes;
  }

  /// Shared as evenly as whole elements allow between the first `owners` of the ranks.
  static Parts even(Bytes whole, ElementType type, int owners, int ranks) {
    Parts parts{whole};
    const size_t count = whole.size() / size_of(type);
    for (int rank = 1; rank <= ranks; ++rank)
      parts.ends.push_back(count * std::min(rank, owners) / owners * size_of(type));
    return parts;
  }

  static Parts counted(Bytes whole, ElementType type, std::span<const size_t> counts) {
    Parts parts{whole};
    for (size_t end = 0; const size_t count : counts) parts.ends.push_back(end += count * size_of(type));
    return parts;
  }
};

/// Up to `limit` bytes of `part` from `offset`; empty past its end.
inline Bytes piece_of(Bytes part, size_t offset, size_t limit) {
  offset = std::min(offset, part.size());
  return part.subspan(offset, std::min(limit, part.size() - offset));
}

/// The ways to move host memory between ranks from which the collectives are made.
class Transport {
 public:
  static constexpr size_t max_note_bytes = 16 * 1024 + 64;

  Transport(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Transport() = default;

  /// Every rank's note, in rank order, valid until the next call. A note is a header and then a payload.
  virtual std::span<const std::string_view> share_notes(std::string_view header, std::string_view payload) = 0;

  /// Leaves in each rank's own part the combination of that part from all ranks. Other parts are left undefined.
  virtual void reduce_scatter(const Parts& parts, const Reduction& reduction) = 0;

  /// Fills in every rank's part from that rank.
  virtual void allgather(const Parts& parts) = 0;

  /// `longest` is the most that any rank sends to any other.
  virtual void alltoall(const Parts& outgoing, const Parts& incoming, size_t longest) = 0;

  /// Each element is reduced on one rank and copied to the rest, so all hold the same bits.
  virtual void allreduce(Bytes data, const Reduction& reduction) {
    const Parts parts = Parts::even(data, reduction.type, size_, size_);
    reduce_scatter(parts, reduction);
    reduction.finish(parts.of(rank_));
    allgather(parts);
  }

 protected:
  /// The rank that many places on, around the ring.
  int ahead(int distance) const { return ((rank_ + distance) % size_ + size_) % size_; }

  int rank_;
  int size_;
};

}  // namespace raylite::collectives
