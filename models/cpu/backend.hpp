#pragma once

#include <memory>

#include "models/backend.hpp"

namespace raylite::cpu {

/// Without `fuses`, every op runs as it was built, which is slower and shows that the rewrites keep the results.
std::unique_ptr<graph::Backend> make_backend(bool fuses = true);

}  // namespace raylite::cpu
