#pragma once

#include <mutex>

#include "actors/runtime.hpp"
#include "trainer/group/rank_function.hpp"

namespace raylite {
namespace group {
class GroupMember;
}

struct GroupOptions {
  int workers = 1;
  int cpus = 1;  ///< For each worker, as are `gpus`.
  int gpus = 0;
  Placement placement = Placement::pack;
  double wait_seconds = 0;
  CollectiveKind collective = CollectiveKind::automatic;
  Millis collective_timeout = collectives::default_timeout;

  /// Gets what the ranks report. By default each event is printed as a line of JSON.
  std::function<void(const Event&)> on_event;
  /// While the group waits, `on_wakeup` is called whenever this is readable. It may send a command, or throw.
  int wakeup_fd = -1;
  std::function<void()> on_wakeup;
};

/// Runs functions on a gang of workers that can use collectives. The workers end with it.
class WorkerGroup {
 public:
  explicit WorkerGroup(GroupOptions options);
  WorkerGroup(const WorkerGroup&) = delete;
  WorkerGroup& operator=(const WorkerGroup&) = delete;
  ~WorkerGroup();

  /// Waits for the workers, and connects them. `run` does this if it has not been done.
  const collectives::Choice& form();

  /// Calls `function(rank, arguments...)` on every rank, and returns their results in rank order. If one fails, the
  /// others' collectives are aborted and its error is thrown.
  template <class Function>
  auto run(Function, const auto&... arguments) {
    using Signature = typename group::RankFunction<Function>::Signature;
    using Result = typename Signature::Result;
    wire::Sink sink;
    Signature::encode(sink, arguments...);
    const auto encoded = run_encoded(group::RankFunction<Function>::key, sink.take());
    if constexpr (!std::is_void_v<Result>) {
      std::vector<Result> results;
      for (const std::string& result : encoded) results.push_back(wire::decode<Result>(result));
      return results;
    }
  }

  template <auto Function>
  auto run(const auto&... arguments) {
    return run(group::AsLambda<Function>(), arguments...);
  }

  /// Reaches every rank as a result of the same `commit`. Any thread may call it.
  void send_command(const std::string& command);

  /// Where each rank runs.
  std::vector<scheduler::ActorInfo> members() const;
  /// What each rank computes on, once the group has formed.
  const std::vector<std::string>& devices() const { return devices_; }

 private:
  std::vector<std::string> run_encoded(const std::string& function, const std::string& arguments);
  void finish_all(std::vector<const actors::Call*> calls);
  void abort();

  GroupOptions options_;
  std::vector<Actor<group::GroupMember>> members_;
  int generation_ = 0;
  std::optional<collectives::Choice> choice_;
  std::vector<std::string> devices_;
  std::mutex command_mutex_;  ///< So that all ranks get commands in one order.
};

}  // namespace raylite
