#pragma once

#include <future>
#include <set>

#include "base/process.hpp"
#include "scheduler/agent/outputs.hpp"
#include "scheduler/protocol.hpp"
#include "scheduler/store/store.hpp"

namespace raylite::scheduler {

/// The drivers and workers on one node, from the order to start each until the head has heard of its end.
class Children {
 public:
  using LogSink = std::function<void(const std::string& log_address, const std::string& job, std::string lines)>;

  Children(Access access, const std::vector<Gpu>& gpus, const store::Store& store, LogSink log_sink);

  void start(Launch launch);
  /// A worker is killed. A driver is asked, and killed after `cancel_grace`.
  void stop(const std::string& id, Millis now);
  void stop_driver(const std::string& job, Millis now);
  void forget(const std::string& id);
  void hear(const Heartbeat& heartbeat, Millis now);

  /// Stops the drivers, and the workers once no driver needs them. Unless it `hurries`, ranks of other nodes' jobs get
  /// `leaving_grace` to hand over their state. True when nothing runs.
  bool wind_down(Millis now, bool hurries);

  /// Starts those whose programs have arrived and whose GPUs are free. True if others still wait.
  bool start_ready(Millis now);
  void kill_overdue(Millis now);
  void collect_ended();

  Outputs& outputs() { return outputs_; }

  /// Those that changed since the last call, or all.
  std::vector<ProcessReport> take_reports(bool all);

 private:
  struct Child {
    Launch launch;
    ProcessReport report;
    std::future<fs::path> executable;
    std::optional<Process> process;
    std::optional<Millis> deadline;
    std::vector<std::string> gpus;
    std::shared_ptr<std::string> last_output = std::make_shared<std::string>();
    bool stopping = false;
  };

  bool take_gpus(Child& child);
  void execute(Child& child, const fs::path& executable);
  void mark_ended(Child& child, int exit_status, std::string reason);

  Access access_;
  const store::Store& store_;
  LogSink log_sink_;
  int cores_;
  std::vector<std::pair<std::string, bool>> gpus_;  ///< Each one's id, and whether it is taken.
  Outputs outputs_;
  std::map<std::string, Child> children_;
  std::set<std::string> unstarted_;
  std::set<std::string> changed_;
  std::optional<Millis> leaving_since_;
};

}  // namespace raylite::scheduler
