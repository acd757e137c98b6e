#pragma once

#include "collectives/group.hpp"
#include "scheduler/store/blob.hpp"
#include "trainer/group/event.hpp"
#include "trainer/group/state.hpp"

namespace raylite {

/// What a function on a worker group sees: its place in the group, the collectives, and two calls to the outside.
class Rank {
 public:
  virtual ~Rank() = default;

  virtual int index() const = 0;
  virtual int size() const = 0;
  /// Among the ranks on this node.
  virtual int local_index() = 0;
  virtual int local_size() = 0;
  /// It rises whenever the group forms anew.
  virtual int64_t generation() const = 0;

  virtual Device& device() = 0;
  virtual collectives::Group& collectives() = 0;

  /// A path at which this node can read a file of any node's.
  virtual fs::path fetch(const store::Blob& file) = 0;

  /// Ends a step; every rank must call it. Returns the commands from the driver that take effect now, which are the
  /// same on all ranks. It costs nothing if the step had a collective.
  virtual std::vector<std::string> commit() = 0;

  virtual void report(const Event& event) = 0;

  /// Runs `body`, and runs it again whenever the group changes, after giving every rank the `state` of the most
  /// advanced one as of its last commit. So `body` must take up where that state says. It returns once all ranks' have.
  virtual void elastic(const State& state, const std::function<void()>& body,
                       const std::function<void(const Resize&)>& on_resize = {}) = 0;
};

}  // namespace raylite
