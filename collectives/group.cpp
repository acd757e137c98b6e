#include "collectives/group.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/device/gpu_module.hpp"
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
  bool is_on_gpu = false;
  bool operator==(const CallShape&) const = default;

  std::string describe() const {
    const std::string data =
        fmt::format("{} {}{}", with_commas(static_cast<long long>(count)), name_of(type), is_on_gpu ? " on a GPU" : "");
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
    : rank_(rank),
      size_(static_cast<int>(contacts.size())),
      patience_(timeout),
      device_(endpoint.device),
      choice_(choose_transport(contacts, kind)),
      host_kind_(choose_host_transport(contacts, kind).kind),
      may_fall_back_(kind == CollectiveKind::automatic),
      nccl_host_(host_kind_ == CollectiveKind::shared_memory ? wire::loopback
                                                             : wire::host_of(endpoint.contact.address)),
      payloads_(contacts.size()) {
  if (host_kind_ == CollectiveKind::shared_memory) {
    transport_ =
        make_shared_memory_transport(rank, std::move(endpoint.board), from_each(contacts, &Contact::board), patience_);
  } else {
    transport_ = make_ring_transport(TcpLinks(endpoint.network, std::move(endpoint.listener), rank,
                                              from_each(contacts, &Contact::address), contacts[0].nonce, patience_));
  }
}

std::optional<std::string> Group::attempt_together(const std::function<void()>& step) {
  std::string failure;
  try {
    step();
  } catch (const Error& error) {
    failure = fmt::format("on rank {}, {:.1000}", rank_, error.what());
  }
  for (const std::string_view note : transport_->share_notes(failure, {})) {
    if (!note.empty()) return std::string(note);
  }
  return std::nullopt;
}

void Group::set_nccl(DeviceTransport* transport) {
  std::unique_ptr<DeviceTransport> other(transport);
  const std::lock_guard lock(nccl_mutex_);
  nccl_.swap(other);
}

void Group::abort() {
  const std::lock_guard lock(nccl_mutex_);
  if (nccl_) nccl_->void_updates();
  patience_.abort();
}

const Choice& Group::connect() {
  if (choice_.kind != CollectiveKind::nccl || nccl_) return choice_;
  std::string ticket;
  auto failure = attempt_together([&] {
    set_nccl(RAYLITE_GPU_FUNCTION(raylite_nccl_transport)(device_, nccl_host_.c_str(), patience_));
    if (rank_ == 0) ticket = nccl_->make_ticket();
  });
  if (!failure) {
    ticket = transport_->share_notes(ticket, {})[0];
    failure = attempt_together([&] { nccl_->connect(ticket, rank_, size_); });
  }
  if (!failure) return choice_;
  set_nccl(nullptr);
  if (!may_fall_back_) throw CollectiveError("NCCL did not start: {}", *failure);
  return choice_ = {host_kind_, "NCCL did not start: " + *failure, true};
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

void Group::on_host(const Elements& data, const std::function<void(const Elements&)>& operation) {
  if (data.device->is_host()) return operation(data);
  if (staging_bytes_ < data.bytes()) {
    staging_ = data.device->allocate(data.bytes(), Device::Use::staging);
    staging_bytes_ = data.bytes();
  }
  data.device->download(staging_.get(), data.data, data.bytes());
  operation({staging_.get(), data.count, data.type});
  data.device->upload(data.data, staging_.get(), data.bytes());
}

void Group::allreduce(Elements data, Reduce operation) {
  start_allreduce(data, operation);
  finish();
}

void Group::start_allreduce(Elements data, Reduce operation) {
  if (size_ > 1 && !uses_nccl(data))
    return on_host(data, [&](const Elements& copy) { allreduce_on_host(copy, operation); });
  // NCCL checks nothing, and would hang or garble the data.
  agree({{data.count, 0, Operation::allreduce, data.type, operation, true}});
  if (size_ > 1) nccl_->allreduce(data, operation);
}

void Group::finish() {
  if (nccl_) nccl_->join();
}

void Group::broadcast(Elements data, int root) {
  if (root < 0 || root >= size_) throw CollectiveError("cannot broadcast from rank {} of {}", root, size_);
  if (size_ > 1 && !uses_nccl(data)) return on_host(data, [&](const Elements& copy) { broadcast_on_host(copy, root); });
  agree({{data.count, root, Operation::broadcast, data.type, Reduce::sum, true}});
  if (size_ > 1) nccl_->broadcast(data, root);
  finish();
}

void Group::allreduce_on_host(const Elements& data, Reduce operation) {
  const Header header{{data.count, 0, Operation::allreduce, data.type, operation}};
  const Reduction reduction{operation, data.type};
  if (is_small(data)) {
    const auto payloads = agree(header, span_of(data));
    std::copy_n(start_of(payloads[0]), data.bytes(), data.data);
    for (const auto payload : payloads.subspan(1)) reduction.combine(data.data, start_of(payload), data.bytes());
    return reduction.finish(data.data, data.bytes(), size_);
  }
  agree(header);
  // Each element is reduced on one rank and copied to the rest, so all hold the same bits.
  const Parts parts = Parts::even(span_of(data), size_of(data.type), size_);
  transport_->reduce_scatter(parts, reduction);
  reduction.finish(parts.of(rank_).data(), parts.of(rank_).size(), size_);
  transport_->allgather(parts);
}

void Group::broadcast_on_host(const Elements& data, int root) {
  const Header header{{data.count, root, Operation::broadcast, data.type}};
  const auto payloads = agree(header, is_small(data) && rank_ == root ? span_of(data) : std::span<std::byte>());
  if (is_small(data)) {
    std::copy_n(start_of(payloads[root]), data.bytes(), data.data);
  } else {
    transport_->allgather(Parts::all_with(root, span_of(data), size_));
  }
}

}  // namespace raylite::collectives
