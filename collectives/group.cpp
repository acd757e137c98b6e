#include "collectives/group.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "collectives/ring.hpp"
#include "collectives/shared_memory.hpp"

namespace raylite::collectives {
namespace {

/// Small data rides on the ranks' agreement, which saves every later round but sends it all to everyone.
constexpr size_t max_small_bytes = 16 * 1024;
constexpr size_t max_small_bytes_of_all_ranks = 128 * 1024;

enum class Operation : uint8_t { barrier, allreduce, broadcast };

struct CallShape {
  uint64_t count = 0;
  int32_t root = 0;
  Operation operation = Operation::barrier;
  ElementType type = ElementType::uint8;
  Reduce reduce = Reduce::sum;
  uint8_t unused = 0;
  bool operator==(const CallShape&) const = default;

  std::string describe() const {
    const std::string data = fmt::format("{} {}", with_commas(static_cast<long long>(count)), name_of(type));
    switch (operation) {
      case Operation::allreduce: return fmt::format("allreduce ({}) of {}", name_of(reduce), data);
      case Operation::broadcast: return fmt::format("broadcast of {} from rank {}", data, root);
      case Operation::barrier: break;
    }
    return "barrier";
  }
};

std::span<std::byte> span_of(const Elements& data) { return {data.data, data.bytes()}; }

const std::byte* start_of(std::string_view payload) { return reinterpret_cast<const std::byte*>(payload.data()); }

template <class Field>
auto from_each(const std::vector<Contact>& contacts, Field Contact::* field) {
  std::vector<Field> values;
  for (const Contact& contact : contacts) values.push_back(contact.*field);
  return values;
}

}  // namespace

struct Group::Header {
  CallShape call;
  uint64_t word = 0;
};

Group::Group(Endpoint endpoint, int rank, const std::vector<Contact>& contacts, CollectiveKind kind, Millis timeout)
    : rank_(rank), size_(static_cast<int>(contacts.size())), patience_(timeout), payloads_(contacts.size()) {
  if (choose_transport(contacts, kind).kind == CollectiveKind::shared_memory) {
    transport_ =
        make_shared_memory_transport(rank, std::move(endpoint.board), from_each(contacts, &Contact::board), patience_);
  } else {
    transport_ = make_ring_transport(TcpLinks(endpoint.network, std::move(endpoint.listener), rank,
                                              from_each(contacts, &Contact::address), contacts[0].nonce, patience_));
  }
}

std::span<const std::string_view> Group::agree(Header header, std::span<const std::byte> payload) {
  patience_.check_aborted();
  header.word = offered_word_;
  std::ranges::copy(
      transport_->share_notes(bytes_of(header), {reinterpret_cast<const char*>(payload.data()), payload.size()}),
      payloads_.begin());
  std::optional<CallShape> first;
  for (int peer = 0; peer < size_; ++peer) {
    const auto theirs = take_front<Header>(payloads_[peer]);
    if (!first) first = theirs.call;
    if (theirs.call != *first) {
      throw CollectiveError("the ranks disagree: rank 0 called {}, but rank {} called {}", first->describe(), peer,
                            theirs.call.describe());
    }
    header.word = std::min(header.word, theirs.word);
  }
  agreed_word_ = header.word;
  return payloads_;
}

bool Group::is_small(const Elements& data) const {
  return data.bytes() <= std::min(max_small_bytes, max_small_bytes_of_all_ranks / size_);
}

void Group::barrier() { agree({}); }

void Group::allreduce(Elements data, Reduce operation) {
  const Header header{{data.count, 0, Operation::allreduce, data.type, operation}};
  const Reduction reduction{operation, data.type};
  if (is_small(data)) {
    const auto payloads = agree(header, span_of(data));
    std::copy_n(start_of(payloads[0]), data.bytes(), data.data);
    for (const auto payload : payloads.subspan(1)) reduction.combine(data.data, start_of(payload), data.bytes());
    return reduction.finish(data.data, data.bytes(), size_);
  }
  agree(header);
  if (size_ == 1) return;
  // Each element is reduced on one rank and copied to the rest, so all hold the same bits.
  const Parts parts = Parts::even(span_of(data), size_of(data.type), size_);
  transport_->reduce_scatter(parts, reduction);
  reduction.finish(parts.of(rank_).data(), parts.of(rank_).size(), size_);
  transport_->allgather(parts);
}

void Group::broadcast(Elements data, int root) {
  const Header header{{data.count, root, Operation::broadcast, data.type}};
  const auto payloads = agree(header, is_small(data) && rank_ == root ? span_of(data) : std::span<std::byte>());
  if (root < 0 || root >= size_) throw CollectiveError("cannot broadcast from rank {} of {}", root, size_);
  if (is_small(data)) {
    std::copy_n(start_of(payloads[root]), data.bytes(), data.data);
  } else {
    transport_->allgather(Parts::all_with(root, span_of(data), size_));
  }
}

}  // namespace raylite::collectives
