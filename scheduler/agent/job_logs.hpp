#pragma once

#include <map>

#include "base/files.hpp"
#include "scheduler/protocol.hpp"

namespace raylite::scheduler {

/// The logs of the jobs whose drivers are on this node. Each keeps its latest two parts, so its size is capped.
class JobLogs {
 public:
  static constexpr uint64_t default_part_bytes = 16 << 20;

  /// Takes over the logs that are in the folder already.
  explicit JobLogs(fs::path folder, uint64_t part_bytes = default_part_bytes, size_t most_jobs = jobs_remembered);

  /// Takes whole lines.
  void append(const std::string& job, std::string_view lines);

  /// Whole lines from `offset`, which counts every byte that was ever appended.
  LogLines read(const std::string& job, uint64_t offset) const;
  uint64_t size(const std::string& job) const { return extents_.contains(job) ? extents_.at(job).end : 0; }

 private:
  struct Extent {
    uint64_t older_start = 0;
    uint64_t newer_start = 0;
    uint64_t end = 0;
    fs::file_time_type written;
  };

  void drop_stalest();
  fs::path newer_part(const std::string& job) const;
  fs::path older_part(const std::string& job) const { return newer_part(job).concat(".1"); }

  fs::path folder_;
  uint64_t part_bytes_;
  size_t most_jobs_;
  std::map<std::string, Extent> extents_;
};

}  // namespace raylite::scheduler
