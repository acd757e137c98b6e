#pragma once

#include "actors/runtime.hpp"
#include "trainer/group/options.hpp"
#include "trainer/group/rank_function.hpp"

namespace raylite {
namespace group {
class Coordinator;
}

/// Runs functions on a gang of workers that can use collectives. The workers end with it.
class WorkerGroup {
 public:
  explicit WorkerGroup(GroupOptions options);
  ~WorkerGroup();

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

  /// Lets an elastic group go on below its least size, so that it can finish a step and stop.
  void accept_any_size();

  /// Of the latest generation. One forms when a function first needs it.
  const Lineup& lineup() const;

 private:
  std::vector<std::string> run_encoded(const std::string& function, const std::string& arguments);

  std::unique_ptr<group::Coordinator> coordinator_;
};

}  // namespace raylite
