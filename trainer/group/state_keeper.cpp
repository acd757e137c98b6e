#include "trainer/group/state_keeper.hpp"

#include <algorithm>

namespace raylite::group {
namespace {

/// Small unsaved state may change between steps, so equal steps do not show that it is equal.
constexpr size_t always_copied_bytes = 4096;

}  // namespace

void StateKeeper::save() {
  for (auto copy = copies_.begin(); const Elements& data : state_.saved) {
    copy->resize(data.bytes());
    data.device->download((copy++)->data(), data.data, data.bytes());
  }
}

void StateKeeper::commit(uint32_t commands) {
  save();
  counts_ = {counts_.commits + 1, commands};
}

uint32_t StateKeeper::synchronize(collectives::Group& group, uint32_t initial_commands) {
  using Standing = std::array<int64_t, 2>;
  Standing own{-1, -1};
  if (holding_ == Holding::initial) counts_.commands = initial_commands;
  if (holding_ == Holding::whole) {
    for (auto copy = copies_.begin(); const Elements& data : state_.saved)
      data.device->upload(data.data, (copy++)->data(), data.bytes());
    own = {state_.steps ? state_.steps() : counts_.commits, counts_.commits};
  }
  const auto all = group.allgather(own).to_vector<Standing>();
  const auto best = std::ranges::max_element(all);
  const auto root = static_cast<int>(best - all.begin());
  const bool are_level =
      (*best)[0] >= 0 && std::ranges::all_of(all, [&](const Standing& other) { return other[0] == (*best)[0]; });

  // Should the root die meanwhile, a rank that was level with it has lost nothing.
  if (own[0] < (*best)[0]) holding_ = Holding::spoiled;
  for (const Elements& data : state_.saved) group.broadcast(data, root);
  for (const Elements& data : state_.unsaved) {
    if (!are_level || data.bytes() <= always_copied_bytes) group.broadcast(data, root);
  }
  group.broadcast(State::value(counts_), root);
  save();
  if (state_.steps) state_.steps();  // On a GPU this waits until the copies have really arrived.
  holding_ = Holding::whole;
  return counts_.commands;
}

}  // namespace raylite::group
