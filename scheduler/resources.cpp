#include "scheduler/resources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace raylite::scheduler {

Resources& Resources::add(const Resources& other, int sign) {
  cpus += sign * other.cpus;
  gpus += sign * other.gpus;
  for (const auto& [name, amount] : other.custom) custom[name] += sign * amount;
  return *this;
}

int Resources::room_for(const Resources& demand, int most) const {
  const auto limit_by = [&](int have, int need) {
    if (need > 0) most = std::min(most, have / need);
  };
  limit_by(cpus, demand.cpus);
  limit_by(gpus, demand.gpus);
  for (const auto& [name, need] : demand.custom) limit_by(custom.contains(name) ? custom.at(name) : 0, need);
  return most;
}

std::string Resources::describe() const {
  std::vector<std::string> parts{counted(cpus, "core")};
  if (gpus != 0) parts.push_back(counted(gpus, "GPU"));
  for (const auto& [name, amount] : custom) parts.push_back(fmt::format("{} {}", amount, name));
  return join(parts);
}

}  // namespace raylite::scheduler
