// Ranks only ever read each other's memory, so one that was dropped and wakes up can change nothing.
// Data in a shareable buffer is read in place. Other data is first copied, a piece at a time, to its owner's board.

#include "collectives/shared_memory.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/bytes.hpp"

namespace raylite::collectives {
namespace {

constexpr size_t cache_line = 64;
/// Small enough to stay in cache between its writer and its readers.
constexpr size_t staging_bytes = 512 * 1024;
constexpr size_t max_views = 32;

/// Notes and staging come in pairs that are used in turn. No rank can be two rounds ahead of another, so nothing is
/// overwritten while it is read.
struct Board {
  struct alignas(cache_line) Slot {
    std::atomic<uint32_t> round;
    uint32_t size;
    std::array<char, Transport::max_note_bytes> note;
  };

  std::array<Slot, 2> slots;
  alignas(cache_line) std::atomic<bool> is_asleep;
  alignas(cache_line) std::array<std::array<std::byte, staging_bytes>, 2> staging;
};

void futex(const std::atomic<uint32_t>& word, int operation, uint32_t value, const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, operation, value, timeout, nullptr, 0);
}

class SharedMemory final : public Transport {
 public:
  SharedMemory(int rank, Buffer board, std::vector<int> members, const std::vector<Contact>& contacts,
               const Patience& patience)
      : Transport(static_cast<int>(std::ranges::find(members, rank) - members.begin()),
                  static_cast<int>(members.size())),
        members_(std::move(members)),
        patience_(patience),
        boards_(size_),
        notes_(size_) {
    // Starting with the next rank, so that they do not all read the same one at once.
    for (int distance = 1; distance < size_; ++distance) others_.push_back(ahead(distance));
    for (const int peer : others_)
      boards_[peer] = mapping([&] { return Buffer::view_of(contacts[members_[peer]].board); });
    boards_[rank_] = std::move(board);
  }

  std::span<const std::string_view> share_notes(std::string_view header, std::string_view payload) override {
    const size_t turn = ++round_ % 2;
    Board::Slot& own = board(rank_).slots[turn];
    std::ranges::copy(payload, std::ranges::copy(header, own.note.begin()).out);
    own.size = static_cast<uint32_t>(header.size() + payload.size());
    own.round = round_;
    if (is_anyone_asleep()) futex(own.round, FUTEX_WAKE, INT_MAX);
    for (int peer = 0; peer < size_; ++peer) {
      const Board::Slot& slot = board(peer).slots[turn];
      if (slot.round != round_) await(slot, peer);
      notes_[peer] = {slot.note.data(), slot.size};
    }
    return notes_;
  }

  void reduce_scatter(const Parts& parts, const Reduction& reduction) override {
    if (!map_peers(parts.whole)) return reduce_staged(parts, reduction);
    reduce_in_place(parts.whole, parts.of(rank_), reduction);
    end_reading();
  }

  void allgather(const Parts& parts) override {
    map_peers(parts.whole) ? gather_in_place(parts) : gather_staged(parts);
  }

  void allreduce(Bytes data, const Reduction& reduction) override {
    const bool in_place = map_peers(data);
    // Both halves are done on one block at a time, while it is in cache.
    const size_t block_bytes = in_place ? size_ * staging_bytes : staging_bytes;
    for (size_t offset = 0; offset < data.size(); offset += block_bytes) {
      const Parts parts = Parts::even(piece_of(data, offset, block_bytes), reduction.type, size_, size_);
      in_place ? reduce_in_place(data, parts.of(rank_), reduction) : reduce_staged(parts, reduction);
      reduction.finish(parts.of(rank_));
      if (!in_place) {
        gather_staged(parts);
        continue;
      }
      barrier();
      copy_from_peers(data, parts);
    }
    if (in_place) end_reading();
  }

  void alltoall(const Parts& outgoing, const Parts& incoming, size_t longest) override {
    std::ranges::copy(outgoing.of(rank_), incoming.of(rank_).begin());
    deal_staged(outgoing, longest, [&](int peer, size_t offset, const std::byte* arrived) {
      const Bytes piece = piece_of(incoming.of(peer), offset, share_bytes());
      std::copy_n(arrived, piece.size(), piece.data());
    });
  }

 private:
  Board& board(int rank) const { return boards_[rank].as<Board>()[0]; }
  void barrier() { share_notes({}, {}); }

  /// No rank may change its buffer while another still reads it. The second round shows that none gave up waiting at
  /// the first, and did so all the same.
  void end_reading() {
    barrier();
    barrier();
  }

  size_t share_bytes() const { return staging_bytes / size_ / cache_line * cache_line; }

  /// A peer that has died takes its buffers along.
  template <class Map>
  std::invoke_result_t<Map> mapping(const Map& map) const {
    try {
      return map();
    } catch (const Error& error) {
      patience_.abort();
      throw CollectiveError("{}: {}", peer_is_gone, error.what());
    }
  }

  void reduce_in_place(Bytes whole, Bytes own, const Reduction& reduction) const {
    for (const int peer : others_) reduction.combine(own, peer_buffers_[peer] + (own.data() - whole.data()));
  }

  void copy_from_peers(Bytes whole, const Parts& parts) const {
    for (const int peer : others_) {
      const Bytes part = parts.of(peer);
      std::copy_n(peer_buffers_[peer] + (part.data() - whole.data()), part.size(), part.data());
    }
  }

  void gather_in_place(const Parts& parts) {
    copy_from_peers(parts.whole, parts);
    end_reading();
  }

  /// Hands each rank its part, a piece at a time.
  void deal_staged(const Parts& parts, size_t longest, const auto& take_in) {
    for (size_t offset = 0; offset < longest; offset += share_bytes()) {
      for (const int peer : others_) stage(piece_of(parts.of(peer), offset, share_bytes()), peer * share_bytes());
      barrier();
      for (const int peer : others_) take_in(peer, offset, staged_by(peer) + rank_ * share_bytes());
    }
  }

  void reduce_staged(const Parts& parts, const Reduction& reduction) {
    deal_staged(parts, parts.longest(), [&](int, size_t offset, const std::byte* arrived) {
      reduction.combine(piece_of(parts.of(rank_), offset, share_bytes()), arrived);
    });
  }

  void gather_staged(const Parts& parts) {
    for (size_t offset = 0; offset < parts.longest(); offset += staging_bytes) {
      stage(piece_of(parts.of(rank_), offset, staging_bytes), 0);
      barrier();
      for (const int peer : others_) {
        const Bytes piece = piece_of(parts.of(peer), offset, staging_bytes);
        std::copy_n(staged_by(peer), piece.size(), piece.data());
      }
    }
  }

  bool is_anyone_asleep() const {
    return std::ranges::any_of(boards_, [](const Buffer& board) { return board.as<Board>()[0].is_asleep.load(); });
  }

  /// Spins for a peer that is about to arrive, yields to one that needs this core, and then sleeps.
  void await(const Board::Slot& slot, int peer) {
    const auto since = Clock::now();
    while (slot.round != round_) {
      const auto waited = Clock::now() - since;
      if (waited < 2us) continue;
      if (waited < 500us) {
        sched_yield();
        continue;
      }
      patience_.check(since, members_[peer]);
      board(rank_).is_asleep = true;
      const timespec timeout{0, Patience::check_interval / 1ns};
      if (const uint32_t seen = slot.round; seen != round_) futex(slot.round, FUTEX_WAIT, seen, &timeout);
      board(rank_).is_asleep = false;
    }
  }

  /// For the coming round.
  void stage(std::span<const std::byte> piece, size_t offset) {
    std::ranges::copy(piece, &board(rank_).staging[(round_ + 1) % 2][offset]);
  }
  /// In the round just finished.
  const std::byte* staged_by(int peer) const { return board(peer).staging[round_ % 2].data(); }

  /// Finds every rank's buffer, if all of them are shareable.
  bool map_peers(std::span<std::byte> own) {
    const auto location = locate_shareable(own.data());
    const auto notes = share_notes(location ? bytes_of(*location) : "", {});
    if (std::ranges::any_of(notes, &std::string_view::empty)) return false;
    views_.trim(max_views + size_);
    peer_buffers_.assign(size_, nullptr);
    for (const int peer : others_) {
      std::string_view note = notes[peer];
      peer_buffers_[peer] = mapping([&] { return views_.at(take_front<SharedLocation>(note)).data(); });
    }
    return true;
  }

  std::vector<int> members_;
  std::vector<int> others_;
  const Patience& patience_;
  std::vector<Buffer> boards_;
  uint32_t round_ = 0;
  std::vector<std::string_view> notes_;
  ViewCache views_;
  std::vector<const std::byte*> peer_buffers_;
};

}  // namespace

Buffer make_board() { return Buffer::shareable(sizeof(Board)); }

std::unique_ptr<Transport> make_shared_memory_transport(int rank, Buffer board, const std::vector<int>& members,
                                                        const std::vector<Contact>& contacts,
                                                        const Patience& patience) {
  return std::make_unique<SharedMemory>(rank, std::move(board), members, contacts, patience);
}

}  // namespace raylite::collectives
