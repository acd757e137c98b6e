#pragma once

#include "actors/actor.hpp"

namespace raylite {
namespace scheduler {
class PrivateCluster;
}
namespace actors {
class Cluster;
}

using scheduler::Placement;

struct ActorOptions {
  int cpus = 0;  ///< Held for the actor's life. With 0 it shares whatever cores its node has.
  int gpus = 0;
  std::map<std::string, int> resources;
  Placement placement = Placement::pack;
  std::string node;  ///< The id of the only node that it may run on.
  std::string name;
  bool detached = false;
  int max_restarts = 0;
  double wait_seconds = 0;  ///< How long nodes that could hold it have to join, if none has yet.
};

namespace actors {

/// Starts `count` actors of a class in this program, as one gang. With `ranked` they are a worker group.
std::vector<Handle> spawn(std::string_view class_name, const ActorOptions& options, std::string arguments, int count,
                          bool ranked = false);

template <class Class, class... Arguments>
std::string encode_constructor(const Arguments&... arguments) {
  static_assert(std::is_constructible_v<Class, const Arguments&...>,
                "the actor has no constructor for these arguments");
  static_assert(takes_arguments<Class>(std::index_sequence_for<Arguments...>()),
                "an actor's constructors must each take a different number of arguments, at most 8");
  return wire::encode(std::tuple<std::decay_t<const Arguments&>...>(arguments...));
}

}  // namespace actors

/// Starts an actor in a process of its own. Returns at once; calls wait for the actor.
template <class Class>
Actor<Class> spawn(const ActorOptions& options = {}, const auto&... arguments) {
  return Actor<Class>(
      actors::spawn(actors::class_of<Class>().name, options, actors::encode_constructor<Class>(arguments...), 1)[0]);
}

/// Connects a program to a cluster. Make it first in `main`: workers run the same program, and never return from here.
class Runtime {
 public:
  Runtime(int argc, char** argv);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  template <class Class>
  Actor<Class> spawn(const ActorOptions& options = {}, const auto&... arguments) {
    return raylite::spawn<Class>(options, arguments...);
  }

  const std::string& job() const;
  std::vector<scheduler::NodeInfo> nodes() const;

  /// What was submitted with the program, if it was.
  const std::string& input() const { return input_; }

 private:
  std::string input_;
  std::unique_ptr<scheduler::PrivateCluster> private_cluster_;
  std::unique_ptr<actors::Cluster> cluster_;
};

}  // namespace raylite
