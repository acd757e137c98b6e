#include "collectives/endpoint.hpp"

#include <set>

#include "base/hash.hpp"
#include "collectives/shared_memory.hpp"
#include "collectives/tcp_links.hpp"

namespace raylite::collectives {

Endpoint::Endpoint(wire::Network& network, std::string node)
    : network(network),
      listener(network.listen(TcpLinks::max_message_bytes)),
      board(make_board()),
      contact{std::move(node), listener.address(), locate_shareable(board.data()).value().buffer, random_hex(16)} {}

Choice choose_transport(const std::vector<Contact>& contacts, CollectiveKind asked_for) {
  std::set<std::string> nodes;
  for (const Contact& contact : contacts) nodes.insert(contact.node);
  const std::string spread = fmt::format("the ranks are on {} nodes", nodes.size());

  if (asked_for == CollectiveKind::shared_memory && nodes.size() > 1) {
    throw Error("shared memory was asked for, but {}", spread);
  }
  if (asked_for != CollectiveKind::automatic) return {asked_for, "it was asked for"};
  if (nodes.size() > 1) return {CollectiveKind::ring, spread};
  return {CollectiveKind::shared_memory, "all ranks are on one node"};
}

}  // namespace raylite::collectives
