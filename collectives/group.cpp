// How a group forms, takes turns and ends. operations.cpp has what it does.

#include "collectives/group.hpp"

#include <numeric>

#include "base/device/gpu_module.hpp"
#include "base/serial_queue.hpp"
#include "collectives/device_transport.hpp"
#include "collectives/shared_memory.hpp"
#include "collectives/two_level.hpp"

namespace raylite::collectives {
namespace {

std::vector<std::vector<int>> ranks_by_node(const std::vector<Contact>& contacts) {
  std::map<std::string, size_t> indices;
  std::vector<std::vector<int>> nodes;
  for (int rank = 0; rank < std::ssize(contacts); ++rank) {
    const auto [entry, is_new] = indices.emplace(contacts[rank].node, nodes.size());
    (is_new ? nodes.emplace_back() : nodes[entry->second]).push_back(rank);
  }
  return nodes;
}

std::unique_ptr<Transport> make_transport(TcpLinks& links, Buffer board, const std::vector<Contact>& contacts,
                                          bool ring_alone, const Patience& patience) {
  std::vector<int> all(contacts.size());
  std::iota(all.begin(), all.end(), 0);
  const auto nodes = ranks_by_node(contacts);
  if (ring_alone || (nodes.size() == all.size() && all.size() > 1)) return std::make_unique<Ring>(links, all);

  const auto& neighbours =
      *std::ranges::find_if(nodes, [&](const auto& node) { return std::ranges::count(node, links.rank()) > 0; });
  auto within_node = make_shared_memory_transport(links.rank(), std::move(board), neighbours, contacts, patience);
  if (nodes.size() == 1) return within_node;
  return std::make_unique<TwoLevel>(links, all, nodes, std::move(within_node));
}

}  // namespace

Group::Group(Endpoint endpoint, int rank, const std::vector<Contact>& contacts, CollectiveKind kind, Millis timeout,
             const Patience* parent)
    : rank_(rank),
      size_(static_cast<int>(contacts.size())),
      patience_(timeout, parent),
      network_(endpoint.network),
      device_(endpoint.device),
      contact_(endpoint.contact),
      asked_for_(kind),
      choice_(choose_transport(contacts, kind)),
      host_kind_(choose_host_transport(contacts, kind).kind),
      links_(std::make_unique<TcpLinks>(network_, std::move(endpoint.listener), rank, contacts, patience_)),
      transport_(make_transport(*links_, std::move(endpoint.board), contacts, kind == CollectiveKind::ring, patience_)),
      payloads_(contacts.size()) {}

Group::~Group() = default;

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

const Choice& Group::connect() {
  if (choice_.kind != CollectiveKind::nccl || nccl_ || size_ == 1) return choice_;
  const std::string host =
      host_kind_ == CollectiveKind::shared_memory ? std::string(wire::loopback) : wire::host_of(contact_.address);
  std::string ticket;
  auto failure = attempt_together([&] {
    set_nccl(RAYLITE_GPU_FUNCTION(raylite_nccl_transport)(device_, host.c_str(), patience_));
    if (rank_ == 0) ticket = nccl_->make_ticket();
  });
  if (!failure) {
    ticket = transport_->share_notes(ticket, {})[0];
    failure = attempt_together([&] { nccl_->connect(ticket, rank_, size_); });
  }
  if (!failure) return choice_;
  set_nccl(nullptr);
  if (asked_for_ == CollectiveKind::nccl) throw CollectiveError("NCCL did not start: {}", *failure);
  return choice_ = {host_kind_, "NCCL did not start: " + *failure, true};
}

void Group::abort() {
  const std::lock_guard lock(nccl_mutex_);
  if (nccl_) nccl_->void_updates();
  patience_.abort();
}

void Group::wind_down() {
  if (background_) background_->drain();
  if (nccl_) nccl_->wind_down();
}

void Group::enqueue(std::function<void()> work) {
  if (device_.is_host()) {
    if (!background_) background_ = std::make_unique<SerialQueue>();
    return background_->push(std::move(work));
  }
  defers_joining_ = true;  // A GPU is used from one thread, and has a queue of its own.
  work();
  defers_joining_ = false;
}

void Group::await_turn() {
  if (background_) background_->drain();
  patience_.check_aborted();
}

void Group::join_device() {
  if (nccl_ && !defers_joining_) nccl_->join();
}

std::optional<uint32_t> Group::take_agreed_word() {
  if (background_) background_->drain();
  return std::exchange(agreed_word_, std::nullopt);
}

}  // namespace raylite::collectives
