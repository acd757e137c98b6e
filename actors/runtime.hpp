#pragma once

#include "actors/actor.hpp"
#include "actors/object.hpp"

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

struct Gang {
  std::string_view class_name;
  std::string arguments;
  int count = 1;
  std::optional<int> first_rank;
  std::optional<scheduler::Program> program;  ///< By default, this one.
  std::string id;                             ///< For a lone actor. Asking again with the same one starts no second.
};
std::vector<Handle> spawn(Gang gang, const ActorOptions& options);

/// Also checks its class, unless that is empty.
Handle find(const std::string& name, std::string_view class_name = {});

template <class Class, class... Arguments>
std::string encode_constructor(const Arguments&... arguments) {
  static_assert(std::is_constructible_v<Class, const Arguments&...>,
                "the actor has no constructor for these arguments");
  static_assert(takes_arguments<Class>(std::index_sequence_for<Arguments...>()),
                "an actor's constructors must each take a different number of arguments, at most 8");
  return wire::encode(std::tuple<std::decay_t<const Arguments&>...>(arguments...));
}

}  // namespace actors

/// Starts `count` like actors, all of them or none, each in a process of its own. Returns at once; calls wait for them.
template <class Class>
std::vector<Actor<Class>> spawn_gang(int count, const ActorOptions& options = {}, const auto&... arguments) {
  std::vector<Actor<Class>> gang;
  for (auto& handle : actors::spawn(
           {actors::class_of<Class>().name, actors::encode_constructor<Class>(arguments...), count}, options)) {
    gang.emplace_back(std::move(handle));
  }
  return gang;
}

template <class Class>
Actor<Class> spawn(const ActorOptions& options = {}, const auto&... arguments) {
  return spawn_gang<Class>(1, options, arguments...)[0];
}

/// The live actor that was spawned with this name, by any job.
template <class Class>
Actor<Class> find_actor(const std::string& name) {
  return Actor<Class>(actors::find(name, actors::class_of<Class>().name));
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
  /// How often the cluster has started this driver again.
  int restarts() const { return restarts_; }

 private:
  std::string input_;
  int restarts_ = 0;
  std::unique_ptr<scheduler::PrivateCluster> private_cluster_;
  std::unique_ptr<actors::Cluster> cluster_;
};

}  // namespace raylite
