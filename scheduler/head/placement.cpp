#include "scheduler/head/placement.hpp"

#include <algorithm>
#include <tuple>

namespace raylite::scheduler {

std::vector<size_t> place(const std::vector<Candidate>& nodes, int count, Placement placement) {
  std::vector<int> taken(nodes.size());
  // Packing fills the roomiest node before it opens another. Spreading deals to the least used one.
  const auto cost = [&](size_t index) {
    const Candidate& node = nodes[index];
    if (placement == Placement::pack) return std::tuple(-node.room, size_t{!node.hosts_driver});
    return std::tuple(taken[index], node.load);
  };
  for (int placed = 0; placed < count; ++placed) {
    std::optional<size_t> best;
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (taken[index] < nodes[index].room && (!best || cost(index) < cost(*best))) best = index;
    }
    if (!best) return {};
    ++taken[*best];
  }
  std::vector<size_t> chosen;
  for (size_t index = 0; index < nodes.size(); ++index) chosen.insert(chosen.end(), taken[index], index);
  return chosen;
}

}  // namespace raylite::scheduler
