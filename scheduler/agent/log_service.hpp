#pragma once

#include "base/wire/network.hpp"
#include "scheduler/agent/job_logs.hpp"

namespace raylite::scheduler {

/// Brings a job's output from every node to the one that keeps its log, and serves it from there.
class LogService {
 public:
  LogService(wire::Network& network, wire::Socket& listener, fs::path folder)
      : network_(network), listener_(listener), logs_(std::move(folder)) {}

  /// Takes lines that were printed on this node.
  void route(const std::string& log_address, const std::string& job, std::string lines);

  void append(const std::string& job, std::string_view lines);

  /// Nothing if the reader waits, and is answered later.
  std::optional<LogLines> read(const wire::Peer& reader, const ReadLog& request);

  /// Lets go of readers that have waited long. Those that are still there ask again.
  void release_readers();

  /// Whether someone who read just now has yet to see all of their log.
  bool has_reader_behind() const;

 private:
  struct Reader {
    std::string job;
    uint64_t offset = 0;  ///< What it has been sent.
    bool is_waiting = false;
  };

  void answer(const wire::Peer& peer, Reader& reader);
  wire::Network& network_;
  wire::Socket& listener_;
  JobLogs logs_;
  std::map<std::string, wire::Socket> other_nodes_;
  std::map<wire::Peer, Reader> readers_;
};

}  // namespace raylite::scheduler
