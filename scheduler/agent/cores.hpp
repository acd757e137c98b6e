#pragma once

#include <optional>

#include "base/files.hpp"

namespace raylite::scheduler {

/// The cores that this process may run on, or its cgroup's quota if that is less.
int usable_cores();

/// The tightest CPU quota on the cgroups that `membership` (the text of /proc/self/cgroup) names, in cores.
std::optional<double> cgroup_quota(const fs::path& cgroup_root, const std::string& membership);

}  // namespace raylite::scheduler
