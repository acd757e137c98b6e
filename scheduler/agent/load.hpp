#pragma once

#include "scheduler/agent/gpus.hpp"

namespace raylite::scheduler {

/// How busy this machine is, with any work.
class LoadMeter {
 public:
  explicit LoadMeter(const std::vector<Gpu>& gpus) : read_gpus_(gpu_meter(gpus)) {}

  /// The cores' share is that since the last reading.
  NodeLoad read();

 private:
  std::function<std::vector<Load>()> read_gpus_;
  uint64_t busy_ticks_ = 0;
  uint64_t all_ticks_ = 0;
};

}  // namespace raylite::scheduler
