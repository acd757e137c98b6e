#include "trainer/staffing.hpp"

#include <algorithm>

#include "base/log.hpp"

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

bool trains_on_gpus(const std::string& device, const std::vector<NodeInfo>& nodes, bool may_wait) {
  if (device == "cpu") return false;
  const auto first = [&](const auto& test) {
    const auto node = std::ranges::find_if(nodes, test);
    return node == nodes.end() ? nullptr : &*node;
  };
  if (const NodeInfo* node = first([](const NodeInfo& n) { return n.gpus.is_faulty && n.has_gpu_module; })) {
    throw Error("node {} has GPUs that cannot be used: {}; mend that, or pass --device cpu", node->id,
                node->gpus.why_none);
  }
  if (const NodeInfo* node =
          first([](const NodeInfo& n) { return (n.capacity.gpus > 0 || n.gpus.is_faulty) && !n.has_gpu_module; })) {
    const std::string why = fmt::format("node {} has a GPU, but its raylite was built without CUDA", node->id);
    if (device == "cuda") throw Error("cannot train on a GPU: {}", why);
    log::warning("training on the CPU: {}", why);
    return false;
  }
  if (room(nodes, &NodeInfo::capacity, {.gpus = 1}) > 0) return true;
  if (device == "cuda" && !may_wait)
    throw Error("cannot train on a GPU, as no node has one: on {}, {}", nodes.at(0).id, nodes.at(0).gpus.why_none);
  return device == "cuda";
}

}  // namespace

GroupOptions staff(const Job& job, const std::vector<NodeInfo>& nodes, double wait_seconds) {
  const bool on_gpus = trains_on_gpus(job.train.device, nodes, wait_seconds > 0);
  // A GPU's worker holds no core unless asked, so that a node with more GPUs than cores can use them all.
  Resources each{.cpus = job.train.threads.value_or(on_gpus ? 0 : 1), .gpus = on_gpus ? 1 : 0};
  // A job that must wait its turn is sized for the whole cluster.
  const auto pool = room(nodes, &NodeInfo::free, each) >= job.train.workers.value_or(WorkerRange()).least
                        ? &NodeInfo::free
                        : &NodeInfo::capacity;
  const int available = std::max(room(nodes, pool, each), 1);
  const int by_default = on_gpus ? available : std::min(available, most_default_cpu_workers);
  const auto [least, workers] = job.train.workers.value_or(WorkerRange{by_default, by_default});
  while (!on_gpus && !job.train.threads && room(nodes, pool, {.cpus = each.cpus + 1}) >= workers) ++each.cpus;

  const auto collective =
      static_cast<CollectiveKind>(std::ranges::find(collective_names, job.train.collective) - collective_names.begin());
  if (collective == CollectiveKind::nccl && !on_gpus)
    throw Error("train.collective is nccl, but the job trains on the CPU");
  return {.workers = workers,
          .min_workers = least,
          .cpus = each.cpus,
          .gpus = each.gpus,
          .wait_seconds = wait_seconds,
          // Beside servers the ranks sum only a few numbers, for which NCCL is not worth starting.
          .collective = on_gpus && job.train.strategy == Strategy::parameter_server ? CollectiveKind::ring : collective,
          .collective_timeout = Millis(static_cast<int64_t>(1000 * job.train.step_timeout))};
}

}  // namespace raylite::trainer
