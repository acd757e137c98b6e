#include "collectives/endpoint.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "collectives/shared_memory.hpp"
#include "collectives/tcp_links.hpp"

namespace raylite::collectives {

Endpoint::Endpoint(wire::Network& network, std::string node, Device& device, bool is_clear)
    : network(network),
      device(device),
      board(make_board()),
      contact{std::move(node),   {},      locate_shareable(board.data()).value().buffer, random_hex(16),
              device.identity(), is_clear},
      listener(is_clear ? network.listen_in_clear(TcpLinks::max_message_bytes, contact.secret)
                        : network.listen(TcpLinks::max_message_bytes)) {
  contact.address = listener.address();
}

Choice choose_host_transport(const std::vector<Contact>& contacts, CollectiveKind asked_for) {
  std::set<std::string> nodes;
  for (const Contact& contact : contacts) nodes.insert(contact.node);
  const std::string spread = fmt::format("the ranks are on {} nodes", nodes.size());

  if (asked_for == CollectiveKind::shared_memory && nodes.size() > 1) {
    throw Error("shared memory was asked for, but {}", spread);
  }
  if (asked_for == CollectiveKind::shared_memory || asked_for == CollectiveKind::ring)
    return {asked_for, "it was asked for"};
  if (nodes.size() > 1) {
    const char* levels = nodes.size() < contacts.size() ? ", and share memory within each" : "";
    return {CollectiveKind::ring, spread + levels + (contacts[0].is_clear ? "; tensors travel unencrypted" : "")};
  }
  return {CollectiveKind::shared_memory, "all ranks are on one node"};
}

Choice choose_transport(const std::vector<Contact>& contacts, CollectiveKind asked_for) {
  Choice on_host = choose_host_transport(contacts, asked_for);
  const bool all_have_gpus = std::ranges::count(contacts, "", &Contact::gpu) == 0;
  if (asked_for == CollectiveKind::nccl) {
    if (!all_have_gpus) throw Error("NCCL was asked for, but not every rank has a GPU");
    return {asked_for, "it was asked for"};
  }
  if (asked_for != CollectiveKind::automatic || !all_have_gpus || contacts.size() == 1) return on_host;

  std::map<std::string, size_t> holders;
  for (size_t rank = 0; rank < contacts.size(); ++rank) {
    if (const auto [holder, is_first] = holders.emplace(contacts[rank].gpu, rank); !is_first) {
      return {on_host.kind, fmt::format("ranks {} and {} share one GPU, which NCCL cannot do", holder->second, rank),
              true};
    }
  }
  return {CollectiveKind::nccl, "every rank has its own GPU"};
}

}  // namespace raylite::collectives
