#pragma once

#include "collectives/group.hpp"

namespace raylite::test {

/// Runs every operation, on seeded data of many types and lengths on `device`, and throws where a result differs from a
/// plain reference. All ranks call it. Returns a fingerprint of the results that all of them should share.
std::string exercise(collectives::Group& group, Device& device, uint64_t seed);

}  // namespace raylite::test
