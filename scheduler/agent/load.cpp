#include "scheduler/agent/load.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

namespace raylite::scheduler {

NodeLoad LoadMeter::read() {
  std::string word;
  uint64_t user = 0, nice = 0, system = 0, idle = 0, disk = 0, interrupts = 0, soft_interrupts = 0;
  std::ifstream("/proc/stat") >> word >> user >> nice >> system >> idle >> disk >> interrupts >> soft_interrupts;
  const uint64_t busy = user + nice + system + interrupts + soft_interrupts;
  const auto newly_busy = static_cast<double>(busy - std::exchange(busy_ticks_, busy));
  const auto passed = static_cast<double>(busy + idle + disk - std::exchange(all_ticks_, busy + idle + disk));

  uint64_t total_kib = 0, free_kib = 0, available_kib = 0;
  std::ifstream("/proc/meminfo") >> word >> total_kib >> word >> word >> free_kib >> word >> word >> available_kib;
  return {{std::min(1.0, newly_busy / std::max(1.0, passed)), (total_kib - available_kib) << 10, total_kib << 10},
          read_gpus_()};
}

}  // namespace raylite::scheduler
