#pragma once

#include <cstddef>
#include <vector>

#include "scheduler/records.hpp"

namespace raylite::scheduler {

struct Candidate {
  int room = 0;  ///< How many of the gang fit.
  size_t load = 0;
  bool hosts_driver = false;
};

/// For each of `count` actors the index of its node, with a node's actors adjacent. Empty unless all of them fit.
std::vector<size_t> place(const std::vector<Candidate>& nodes, int count, Placement placement);

}  // namespace raylite::scheduler
