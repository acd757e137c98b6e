#include "scheduler/agent/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace raylite::scheduler {
namespace {

/// Version 2 writes "max" where there is no quota, and version 1 writes -1.
std::optional<double> quota_of(const fs::path& cgroup) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(cgroup / "cpu.max") >> quota >> period)) {
    std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cgroup_quota(const fs::path& cgroup_root, const std::string& membership) {
  std::optional<double> tightest;
  std::istringstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    for (fs::path cgroup = fs::path(path).relative_path();; cgroup = cgroup.parent_path()) {
      if (const auto quota = quota_of(cgroup_root / controllers / cgroup)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (cgroup.empty()) break;
    }
  }
  return tightest;
}

int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  const auto quota = cgroup_quota("/sys/fs/cgroup", read_file("/proc/self/cgroup"));
  return std::clamp(static_cast<int>(quota.value_or(cores)), 1, cores);
}

}  // namespace raylite::scheduler
