#pragma once

#include "collectives/group.hpp"
#include "trainer/group/state.hpp"

namespace raylite::group {

/// Takes one rank's State through commits, failures and changes of group.
class StateKeeper {
 public:
  enum class Holding : uint8_t {
    initial,  ///< What the function made; it has yet to be in a group.
    whole,
    spoiled,  ///< A copy into it was cut short.
  };

  explicit StateKeeper(const State& state) : state_(state), copies_(state.saved.size()) {}

  Holding holding() const { return holding_; }

  /// `commands` is how many had been acted on before this commit. Later ones are delivered again after a failure.
  void commit(uint32_t commands);

  /// Gives all ranks the last committed state of the most advanced. Returns its `commands`.
  uint32_t synchronize(collectives::Group& group, uint32_t initial_commands);

 private:
  void save();

  const State& state_;
  std::vector<std::vector<std::byte>> copies_;
  Holding holding_ = Holding::initial;
  struct {
    int64_t commits = 0;
    uint32_t commands = 0;
  } counts_;
};

}  // namespace raylite::group
