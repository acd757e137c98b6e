#pragma once

#include "trainer/exchange.hpp"
#include "trainer/server/server.hpp"

namespace raylite::trainer {

/// Each rank pulls weights from the servers and pushes gradients to them, up to `staleness` steps ahead of the slowest.
/// All ranks make one together. It gives the servers rank 0's state if they have none, and the replica theirs.
std::unique_ptr<Exchange> exchange_through(const Servers& servers, int staleness, Rank& rank, Replica& replica,
                                           Timekeeper& time);

}  // namespace raylite::trainer
