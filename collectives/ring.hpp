#pragma once

#include <memory>

#include "collectives/tcp_links.hpp"

namespace raylite::collectives {

std::unique_ptr<Transport> make_ring_transport(TcpLinks links);

}  // namespace raylite::collectives
