// Each rank sends only to the next. A part goes once around the ring, so each link carries (n - 1) / n of the buffer
// however many ranks there are. Parts travel in chunks that are passed on as they arrive, so all links work at once.

#include "collectives/ring.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace raylite::collectives {
namespace {

constexpr size_t chunk_bytes = 256 * 1024;

class Ring final : public Transport {
 public:
  explicit Ring(TcpLinks links) : links_(std::move(links)), size_(links_.size()), notes_(size_) {}

  /// Bruck's allgather. A rank that holds the notes of the d ranks from itself on passes them d ranks back, so what
  /// each holds doubles in every round.
  std::span<const std::string_view> share_notes(std::string_view header, std::string_view payload) override {
    held_.assign(bytes_of(static_cast<uint32_t>(header.size() + payload.size()))).append(header).append(payload);
    for (int distance = 1; distance < size_; distance *= 2) {
      std::string_view rest = held_;
      for (int note = 0; note < std::min(distance, size_ - distance); ++note) take_note(rest);
      links_.send(ahead(-distance), held_.substr(0, held_.size() - rest.size()));
      held_.append(links_.receive(ahead(distance)).bytes());
    }
    std::string_view rest = held_;
    for (int distance = 0; distance < size_; ++distance) notes_[ahead(distance)] = take_note(rest);
    return notes_;
  }

  /// A part sets out from the rank after its owner, and so reaches its owner last.
  void reduce_scatter(const Parts& parts, const Reduction& reduction) override {
    circulate(parts, -1, [&](std::span<std::byte> own, const std::byte* arrived) {
      reduction.combine(own.data(), arrived, own.size());
    });
  }

  void allgather(const Parts& parts) override {
    circulate(parts, 0,
              [](std::span<std::byte> own, const std::byte* arrived) { std::copy_n(arrived, own.size(), own.data()); });
  }

 private:
  int ahead(int distance) const { return ((links_.rank() + distance) % size_ + size_) % size_; }

  static std::string_view take_note(std::string_view& notes) {
    const auto size = take_front<uint32_t>(notes);
    const std::string_view note = notes.substr(0, size);
    notes.remove_prefix(note.size());
    return note;
  }

  /// Sends off the part of the rank `first` ahead, then takes in each earlier part and passes it on.
  void circulate(const Parts& parts, int first, const auto& take_in) try {
    for (int step = 0; step < size_; ++step) {
      const std::span<std::byte> part = parts.of(ahead(first - step));
      for (size_t offset = 0; offset < part.size(); offset += chunk_bytes) {
        const std::span<std::byte> chunk = piece_of(part, offset, chunk_bytes);
        if (step > 0) {
          const wire::Received arrived = links_.receive(ahead(-1));
          if (arrived.bytes().size() != chunk.size()) throw CollectiveError("rank {} is out of step", ahead(-1));
          take_in(chunk, reinterpret_cast<const std::byte*>(arrived.bytes().data()));
        }
        if (step < size_ - 1) links_.send_borrowed(ahead(1), chunk);
      }
    }
    links_.finish_sending();
  } catch (...) {
    links_.close();  // The caller may free the buffer that the unsent chunks point into.
    throw;
  }

  TcpLinks links_;
  int size_;
  std::string held_;
  std::vector<std::string_view> notes_;
};

}  // namespace

std::unique_ptr<Transport> make_ring_transport(TcpLinks links) { return std::make_unique<Ring>(std::move(links)); }

}  // namespace raylite::collectives
