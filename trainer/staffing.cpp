#include "trainer/staffing.hpp"

#include <algorithm>

namespace raylite::trainer {
namespace {

using scheduler::NodeInfo;
using scheduler::Resources;

constexpr int most_default_cpu_workers = 4;

int room(const std::vector<NodeInfo>& nodes, Resources NodeInfo::* which, const Resources& each) {
  int total = 0;
  for (const NodeInfo& node : nodes) total += (node.*which).room_for(each, 1 << 20);
  return total;
}

}  // namespace

GroupOptions staff(const Job& job, const std::vector<NodeInfo>& nodes) {
  if (job.train.device == "cuda") throw Error("this build of raylite trains only on the CPU");
  Resources each{.cpus = job.train.threads.value_or(1)};
  // A job that must wait its turn is sized for the whole cluster.
  const auto pool =
      room(nodes, &NodeInfo::free, each) >= job.train.workers.value_or(1) ? &NodeInfo::free : &NodeInfo::capacity;
  const int workers = job.train.workers.value_or(std::clamp(room(nodes, pool, each), 1, most_default_cpu_workers));
  while (!job.train.threads && room(nodes, pool, {.cpus = each.cpus + 1}) >= workers) ++each.cpus;

  const auto collective = std::ranges::find(collective_names, job.train.collective) - collective_names.begin();
  return {.workers = workers, .cpus = each.cpus, .collective = static_cast<CollectiveKind>(collective)};
}

}  // namespace raylite::trainer
