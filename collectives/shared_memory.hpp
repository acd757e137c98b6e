#pragma once

#include <memory>

#include "collectives/endpoint.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

/// The memory through which a rank speaks to the others on its machine.
Buffer make_board();

/// Over the ranks on this one's node, which are the `members` of `contacts`.
std::unique_ptr<Transport> make_shared_memory_transport(int rank, Buffer board, const std::vector<int>& members,
                                                        const std::vector<Contact>& contacts, const Patience& patience);

}  // namespace raylite::collectives
