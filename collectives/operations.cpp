#include <numeric>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "collectives/device_transport.hpp"
#include "collectives/group.hpp"
#include "collectives/tcp_links.hpp"

namespace raylite::collectives {
namespace {

/// Small data rides on the ranks' agreement, which saves every later round but sends it all to everyone.
constexpr size_t max_small_bytes = 16 * 1024;
constexpr size_t max_small_bytes_of_all_ranks = 128 * 1024;

Bytes span_of(const Elements& data) { return {data.data, data.bytes()}; }
std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string describe(size_t count, ElementType type) {
  return fmt::format("{} {}", with_commas(static_cast<long long>(count)), name_of(type));
}

Gathered make_room(const Elements& like, std::vector<size_t> counts) {
  const size_t count = std::reduce(counts.begin(), counts.end());
  Allocation memory = like.device->allocate(count * size_of(like.type), Device::Use::local);
  return {{memory.get(), count, like.type, *like.device}, memory, std::move(counts)};
}

}  // namespace

enum class Operation : uint8_t { barrier, allreduce, broadcast, reduce_scatter, allgather, alltoall, split };

/// What all ranks must agree on. NCCL checks none of it, and would hang or garble the data.
struct Group::Call {
  Operation operation = Operation::barrier;
  ElementType type = ElementType::uint8;
  Reduce reduce = Reduce::sum;
  bool is_on_gpu = false;
  int32_t root = 0;
  uint64_t count = 0;
  bool operator==(const Call&) const = default;

  std::string to_text() const {
    const char* place = is_on_gpu ? " on a GPU" : "";
    const std::string data = describe(count, type) + place;
    switch (operation) {
      case Operation::allreduce: return fmt::format("allreduce ({}) of {}", name_of(reduce), data);
      case Operation::reduce_scatter: return fmt::format("reduce-scatter ({}) of {}", name_of(reduce), data);
      case Operation::broadcast: return fmt::format("broadcast of {} from rank {}", data, root);
      case Operation::allgather: return fmt::format("allgather of {}{}", name_of(type), place);
      case Operation::alltoall: return fmt::format("alltoall of {}{}", name_of(type), place);
      case Operation::split: return "split";
      case Operation::barrier: break;
    }
    return "barrier";
  }
};

Group::Payloads Group::agree(const Call& call, std::string_view payload) {
  struct Header {
    Call call;
    uint64_t word;
  };
  await_turn();
  Header own{call, offered_word_};
  std::ranges::copy(transport_->share_notes(bytes_of(own), payload), payloads_.begin());
  std::optional<Call> first;
  for (int peer = 0; peer < size_; ++peer) {
    const auto theirs = take_front<Header>(payloads_[peer]);
    if (!first) first = theirs.call;
    if (theirs.call != *first) {
      throw CollectiveError("the ranks disagree: rank 0 called {}, but rank {} called {}", first->to_text(), peer,
                            theirs.call.to_text());
    }
    own.word = std::min(own.word, theirs.word);
  }
  agreed_word_ = own.word;
  return payloads_;
}

bool Group::is_small(const Elements& data) const {
  return data.bytes() <= std::min(max_small_bytes, max_small_bytes_of_all_ranks / size_);
}

void Group::check_rank(int rank, std::string_view role) const {
  if (rank < 0 || rank >= size_)
    throw CollectiveError("the {} is rank {}, but the group has {}", role, rank, counted(size_, "rank"));
}

void Group::on_host(const Elements& data, const std::function<void(Bytes)>& operation) {
  if (data.device->is_host()) return operation(span_of(data));
  if (staging_bytes_ < data.bytes()) {
    staging_ = data.device->allocate(data.bytes(), Device::Use::staging);
    staging_bytes_ = data.bytes();
  }
  data.device->download(staging_.get(), data.data, data.bytes());
  operation({staging_.get(), data.bytes()});
  data.device->upload(data.data, staging_.get(), data.bytes());
}

void Group::barrier() { agree({}); }

void Group::allreduce(Elements data, Reduce operation) {
  const Call call{Operation::allreduce, data.type, operation, uses_nccl(data), 0, data.count};
  if (size_ == 1 || call.is_on_gpu) {
    agree(call);
    if (call.is_on_gpu) nccl_->allreduce(data, operation);
    return join_device();
  }
  const auto on_bytes = [&](Bytes bytes) {
    const Reduction reduction{operation, data.type, size_};
    await_turn();  // Work in the background may still be writing the data.
    const Payloads payloads = agree(call, is_small(data) ? text_of(bytes) : "");
    if (!is_small(data)) return transport_->allreduce(bytes, reduction);
    payloads[0].copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
    for (const auto payload : payloads.subspan(1)) reduction.combine(bytes, payload.data());
    reduction.finish(bytes);
  };
  on_host(data, std::cref(on_bytes));
}

void Group::broadcast(Elements data, int root) {
  const Call call{Operation::broadcast, data.type, Reduce::sum, uses_nccl(data), root, data.count};
  const auto agree_on_root = [&](std::string_view payload) {
    const Payloads payloads = agree(call, payload);
    check_rank(root, "root");
    return payloads[root];
  };
  if (size_ == 1 || call.is_on_gpu) {
    agree_on_root({});
    if (call.is_on_gpu) nccl_->broadcast(data, root);
    return join_device();
  }
  on_host(data, [&](Bytes bytes) {
    const std::string_view payload = agree_on_root(is_small(data) && rank_ == root ? text_of(bytes) : "");
    payload.copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
    if (is_small(data)) return;
    std::vector<size_t> counts(size_);
    counts[root] = data.count;
    transport_->allgather(Parts::counted(bytes, data.type, counts));
  });
}

Elements Group::reduce_scatter(Elements data, Reduce operation) {
  agree({Operation::reduce_scatter, data.type, operation, uses_nccl(data), 0, data.count});
  const Parts parts = Parts::even(span_of(data), data.type, size_, size_);
  if (uses_nccl(data)) {
    nccl_->reduce_scatter(parts, data.type, operation);
    join_device();
  } else {
    on_host(data, [&](Bytes bytes) {
      const Reduction reduction{operation, data.type, size_};
      const Parts here{bytes, parts.ends};
      transport_->reduce_scatter(here, reduction);
      reduction.finish(here.of(rank_));
    });
  }
  return {parts.of(rank_).data(), parts.of(rank_).size() / size_of(data.type), data.type, *data.device};
}

Gathered Group::allgather(Elements data) {
  std::vector<size_t> counts;
  for (std::string_view payload :
       agree({Operation::allgather, data.type, Reduce::sum, uses_nccl(data)}, bytes_of(data.count))) {
    counts.push_back(take_front<size_t>(payload));
  }
  Gathered all = make_room(data, counts);
  if (uses_nccl(data)) {
    nccl_->allgather(span_of(data), Parts::counted(span_of(all), data.type, counts));
    join_device();
    return all;
  }
  on_host(all, [&](Bytes bytes) {
    const Parts parts = Parts::counted(bytes, data.type, counts);
    data.device->download(parts.of(rank_).data(), data.data, data.bytes());
    transport_->allgather(parts);
  });
  return all;
}

Gathered Group::alltoall(Elements data, const std::vector<size_t>& counts) {
  if (size_ * sizeof(size_t) > max_small_bytes)
    throw CollectiveError("alltoall takes at most {} ranks", max_small_bytes / sizeof(size_t));
  const bool adds_up = std::ssize(counts) == size_ && std::reduce(counts.begin(), counts.end()) == data.count;
  const Payloads payloads = agree({Operation::alltoall, data.type, Reduce::sum, uses_nccl(data)},
                                  adds_up ? text_of(std::as_bytes(std::span(counts))) : "");
  std::vector<size_t> arriving;
  size_t longest = 0;
  for (std::string_view payload : payloads) {
    if (payload.empty())
      throw CollectiveError("rank {} needs one count for each rank, adding up to its data", arriving.size());
    for (int receiver = 0; receiver < size_; ++receiver) {
      const auto count = take_front<size_t>(payload);
      longest = std::max(longest, count * size_of(data.type));
      if (receiver == rank_) arriving.push_back(count);
    }
  }
  Gathered all = make_room(data, arriving);
  if (uses_nccl(data)) {
    nccl_->alltoall(Parts::counted(span_of(data), data.type, counts),
                    Parts::counted(span_of(all), data.type, arriving));
    join_device();
    return all;
  }
  auto copy = data.device->is_host() ? std::vector<std::byte>() : data.to_vector<std::byte>();
  const Parts outgoing = Parts::counted(data.device->is_host() ? span_of(data) : copy, data.type, counts);
  on_host(all,
          [&](Bytes bytes) { transport_->alltoall(outgoing, Parts::counted(bytes, data.type, arriving), longest); });
  return all;
}

void Group::send(Elements data, int peer) {
  check_rank(peer, "receiver");
  await_turn();
  links_->send(peer, std::string(bytes_of(data.count)).append(bytes_of(data.type)), TcpLinks::Lane::direct);
  on_host(data, [&](Bytes bytes) {
    for (size_t offset = 0; offset < bytes.size(); offset += TcpLinks::chunk_bytes) {
      links_->send(peer, std::string(text_of(piece_of(bytes, offset, TcpLinks::chunk_bytes))), TcpLinks::Lane::direct);
    }
  });
}

void Group::receive(Elements data, int peer) {
  check_rank(peer, "sender");
  await_turn();
  const wire::Received header = links_->receive(peer, TcpLinks::Lane::direct);
  std::string_view fields = header.bytes();
  const auto count = take_front<size_t>(fields);
  const auto type = take_front<ElementType>(fields);
  if (count != data.count || type != data.type) {
    for (size_t offset = 0; offset < count * size_of(type); offset += TcpLinks::chunk_bytes)
      links_->receive(peer, TcpLinks::Lane::direct);
    throw CollectiveError("rank {} sent {}, but rank {} expected {}", peer, describe(count, type), rank_,
                          describe(data.count, data.type));
  }
  on_host(data, [&](Bytes bytes) { links_->receive_into(peer, bytes, TcpLinks::Lane::direct); });
}

std::unique_ptr<Group> Group::split(int color) {
  Endpoint endpoint(network_, contact_.node, device_, contact_.is_clear);
  std::vector<Contact> contacts;
  int new_rank = 0;
  for (int peer = 0;
       const std::string_view payload : agree({Operation::split}, wire::encode(std::tie(color, endpoint.contact)))) {
    if (peer++ == rank_) new_rank = static_cast<int>(contacts.size());
    if (auto [theirs, contact] = wire::decode<std::pair<int, Contact>>(payload); theirs == color)
      contacts.push_back(std::move(contact));
  }
  auto group =
      std::make_unique<Group>(std::move(endpoint), new_rank, contacts, asked_for_, patience_.timeout(), &patience_);
  group->connect();
  group->barrier();  // No rank may drop it, and its board, before the others have mapped that.
  return group;
}

}  // namespace raylite::collectives
