#pragma once

#include <memory>

#include "base/device/buffer.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

/// The memory through which a rank speaks to the others on its machine.
Buffer make_board();

/// `boards` are all ranks', in order, and `board` is this one's.
std::unique_ptr<Transport> make_shared_memory_transport(int rank, Buffer board, const std::vector<BufferHandle>& boards,
                                                        const Patience& patience);

}  // namespace raylite::collectives
