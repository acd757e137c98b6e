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
  SharedMemory(int rank, Buffer board, const std::vector<BufferHandle>& boards, const Patience& patience)
      : rank_(rank), size_(static_cast<int>(boards.size())), patience_(patience), notes_(boards.size()) {
    for (int peer = 0; peer < size_; ++peer) boards_.push_back(peer == rank ? Buffer() : Buffer::view_of(boards[peer]));
    boards_[rank] = std::move(board);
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
    const bool in_place = map_peers(parts.whole);
    const size_t stride = in_place ? parts.whole.size() : staging_bytes / size_ / cache_line * cache_line;
    for (size_t offset = 0; offset < longest(parts); offset += stride) {
      if (!in_place) {
        for (const int peer : others()) stage(piece_of(parts.of(peer), offset, stride), peer * stride);
        barrier();
      }
      const auto own = piece_of(parts.of(rank_), offset, stride);
      for (const int peer : others()) {
        reduction.combine(own.data(), in_place ? in_peer(peer, parts, own) : staged_by(peer) + rank_ * stride,
                          own.size());
      }
    }
    if (in_place) barrier();  // No rank may change its buffer while another still reads it.
  }

  void allgather(const Parts& parts) override {
    const bool in_place = map_peers(parts.whole);
    const size_t stride = in_place ? parts.whole.size() : staging_bytes;
    for (size_t offset = 0; offset < longest(parts); offset += stride) {
      if (!in_place) {
        stage(piece_of(parts.of(rank_), offset, stride), 0);
        barrier();
      }
      for (const int peer : others()) {
        const auto piece = piece_of(parts.of(peer), offset, stride);
        std::copy_n(in_place ? in_peer(peer, parts, piece) : staged_by(peer), piece.size(), piece.data());
      }
    }
    if (in_place) barrier();
  }

 private:
  Board& board(int rank) const { return boards_[rank].as<Board>()[0]; }
  void barrier() { share_notes({}, {}); }

  /// Starting with the next rank, so that they do not all read the same one at once.
  std::vector<int> others() const {
    std::vector<int> ranks;
    for (int step = 1; step < size_; ++step) ranks.push_back((rank_ + step) % size_);
    return ranks;
  }

  size_t longest(const Parts& parts) const {
    size_t bytes = 0;
    for (int rank = 0; rank < size_; ++rank) bytes = std::max(bytes, parts.of(rank).size());
    return bytes;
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
      patience_.check(since, peer);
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

  const std::byte* in_peer(int peer, const Parts& parts, std::span<std::byte> piece) const {
    return peer_buffers_[peer] + (piece.data() - parts.whole.data());
  }

  /// Finds every rank's buffer, if all of them are shareable.
  bool map_peers(std::span<std::byte> own) {
    const auto location = locate_shareable(own.data());
    const auto notes = share_notes(location ? bytes_of(*location) : "", {});
    if (std::ranges::any_of(notes, &std::string_view::empty)) return false;
    if (views_.size() > max_views + size_) views_.clear();  // Or they would keep peers' freed buffers alive.
    peer_buffers_.assign(size_, nullptr);
    for (const int peer : others()) {
      std::string_view note = notes[peer];
      const auto [handle, offset] = take_front<SharedLocation>(note);
      auto view = std::ranges::find(views_, handle, &View::first);
      if (view == views_.end()) view = views_.emplace(view, handle, Buffer::view_of(handle));
      peer_buffers_[peer] = view->second.data() + offset;
    }
    return true;
  }

  using View = std::pair<BufferHandle, Buffer>;

  int rank_;
  int size_;
  const Patience& patience_;
  std::vector<Buffer> boards_;
  uint32_t round_ = 0;
  std::vector<std::string_view> notes_;
  std::vector<View> views_;
  std::vector<const std::byte*> peer_buffers_;
};

}  // namespace

Buffer make_board() { return Buffer::shareable(sizeof(Board)); }

std::unique_ptr<Transport> make_shared_memory_transport(int rank, Buffer board, const std::vector<BufferHandle>& boards,
                                                        const Patience& patience) {
  return std::make_unique<SharedMemory>(rank, std::move(board), boards, patience);
}

}  // namespace raylite::collectives
