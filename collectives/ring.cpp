#include "collectives/ring.hpp"

#include "base/bytes.hpp"

namespace raylite::collectives {
namespace {

std::string_view take_note(std::string_view& notes) {
  const auto size = take_front<uint32_t>(notes);
  const std::string_view note = notes.substr(0, size);
  notes.remove_prefix(note.size());
  return note;
}

void copy_in(Bytes own, const void* arrived) { std::memcpy(own.data(), arrived, own.size()); }

}  // namespace

Ring::Ring(TcpLinks& links, std::vector<int> members)
    : Transport(static_cast<int>(std::ranges::find(members, links.rank()) - members.begin()),
                static_cast<int>(members.size())),
      links_(links),
      members_(std::move(members)),
      notes_(size_) {}

/// Bruck's allgather. A rank that holds the notes of the d ranks from itself on passes them d ranks back, so what each
/// holds doubles in every round.
std::span<const std::string_view> Ring::share_notes(std::string_view header, std::string_view payload) {
  held_.assign(bytes_of(static_cast<uint32_t>(header.size() + payload.size()))).append(header).append(payload);
  for (int distance = 1; distance < size_; distance *= 2) {
    std::string_view rest = held_;
    for (int note = 0; note < std::min(distance, size_ - distance); ++note) take_note(rest);
    links_.send(member_ahead(-distance), held_.substr(0, held_.size() - rest.size()));
    held_.append(links_.receive(member_ahead(distance)).bytes());
  }
  std::string_view rest = held_;
  for (int distance = 0; distance < size_; ++distance) notes_[ahead(distance)] = take_note(rest);
  return notes_;
}

/// Sends off the part of the rank `first` ahead. Then, `steps` times, takes in the part before and passes it on.
void Ring::circulate(const Parts& parts, int first, int steps, const auto& take_in) {
  links_.lending([&] {
    for (int step = 0; step <= steps; ++step) {
      const Bytes part = parts.of(ahead(first - step));
      for (size_t offset = 0; offset < part.size(); offset += TcpLinks::chunk_bytes) {
        const Bytes chunk = piece_of(part, offset, TcpLinks::chunk_bytes);
        if (step > 0) take_in(step, chunk, links_.receive_exactly(member_ahead(-1), chunk.size()).bytes().data());
        if (step < steps) links_.send_borrowed(member_ahead(1), chunk);
      }
    }
  });
}

/// A part sets out from the rank after its owner, and so reaches its owner last.
void Ring::reduce_scatter(const Parts& parts, const Reduction& reduction) {
  circulate(parts, -1, size_ - 1, [&](int, Bytes own, const void* arrived) { reduction.combine(own, arrived); });
}

void Ring::allgather(const Parts& parts) {
  circulate(parts, 0, size_ - 1, [](int, Bytes own, const void* arrived) { copy_in(own, arrived); });
}

/// The two above as one stream, so that the links do not drain between them.
void Ring::allreduce(Bytes data, const Reduction& reduction) {
  if (size_ == 1) return reduction.finish(data);
  circulate(Parts::even(data, reduction.type, size_, size_), -1, 2 * (size_ - 1),
            [&](int step, Bytes own, const void* arrived) {
              step < size_ ? reduction.combine(own, arrived) : copy_in(own, arrived);
              if (step == size_ - 1) reduction.finish(own);
            });
}

void Ring::alltoall(const Parts& outgoing, const Parts& incoming, size_t longest) {
  std::ranges::copy(outgoing.of(rank_), incoming.of(rank_).begin());
  links_.lending([&] {
    for (int distance = 1; distance < size_; ++distance) {
      for (size_t offset = 0; offset < longest; offset += TcpLinks::chunk_bytes) {
        const Bytes chunk = piece_of(outgoing.of(ahead(distance)), offset, TcpLinks::chunk_bytes);
        if (!chunk.empty()) links_.send_borrowed(member_ahead(distance), chunk);
      }
      links_.receive_into(member_ahead(-distance), incoming.of(ahead(-distance)));
    }
  });
}

}  // namespace raylite::collectives
