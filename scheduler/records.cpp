#include "scheduler/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/hash.hpp"

namespace raylite::scheduler {

bool has_gpus(const std::vector<NodeInfo>& nodes) {
  return std::ranges::any_of(nodes, [](const NodeInfo& node) { return node.capacity.gpus > 0; });
}

std::string_view name_of(JobState state) {
  return std::array{"running", "succeeded", "failed", "cancelled"}.at(static_cast<size_t>(state));
}

std::string_view name_of(ActorState state) {
  return std::array{"waiting", "starting", "running", "ended"}.at(static_cast<size_t>(state));
}

std::string new_job_id(std::string_view name) {
  std::string safe(name.substr(0, 40));
  std::ranges::replace_if(safe, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  safe.erase(0, safe.find_first_not_of('-'));  // Or it would read as an option.
  return fmt::format("{}-{}", safe.empty() ? "job" : safe, random_hex(3));
}

std::string ActorInfo::label() const {
  if (rank) return fmt::format("rank {}", *rank);
  if (class_name.empty()) return "actor " + id;
  return fmt::format("{} {}", class_name, name.empty() ? id.substr(0, 6) : name);
}

}  // namespace raylite::scheduler
