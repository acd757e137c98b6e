#include "actors/cluster.hpp"
#include "actors/runtime.hpp"
#include "base/device/gpu_module.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/output.hpp"

namespace raylite::cli {
namespace {

/// Agents load no heavy library, so an actor on each node does.
struct SoftwareProbe {
  GpuSoftware look() const { return gpu_software(); }
};
RAYLITE_ACTOR(SoftwareProbe, look);

Json to_json(const scheduler::NodeInfo& node, const GpuSoftware& software) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json gpus = Json::array();
  for (const auto& gpu : node.gpus.gpus)
    gpus.push_back({{"id", gpu.id}, {"name", gpu.name}, {"memory_bytes", gpu.memory_bytes}});
  return {{"id", node.id},
          {"host", wire::host_of(node.address)},
          {"cpus", node.capacity.cpus},
          {"gpus", gpus},
          {"driver_cuda", or_null(software.driver)},
          {"cuda", or_null(software.cuda)},
          {"cudnn", or_null(software.cudnn)},
          {"nccl", or_null(software.nccl)},
          {"problem", or_null(node.gpus.why_none.empty() ? software.problem : node.gpus.why_none)}};
}

void print_node(const scheduler::NodeInfo& node, const GpuSoftware& software) {
  print_line(fmt::format("Node {} at {}: {}", node.id, wire::host_of(node.address), node.capacity.describe()));
  for (const auto& [id, name, bytes] : node.gpus.gpus) {
    print_line(fmt::format("  {}{}  {}", name, bytes == 0 ? "" : fmt::format(", {} GB", bytes / 1'000'000'000), id));
  }
  if (node.gpus.gpus.empty()) print_line("  No usable GPU: " + node.gpus.why_none);
  if (!software.cuda.empty()) {
    print_line(fmt::format("  CUDA {}, cuDNN {}, NCCL {}{}", software.cuda, software.cudnn, software.nccl,
                           software.driver.empty() ? "" : "; the driver supports CUDA " + software.driver));
  }
  if (!software.problem.empty() && software.problem != node.gpus.why_none)
    print_line("  Unusable: " + software.problem);
}

}  // namespace

int devices(const Common& common) {
  const AnyCluster any(common.cluster);
  actors::Cluster cluster(any.access(), "devices");
  const auto nodes = cluster.nodes();
  std::vector<Future<GpuSoftware>> answers;
  for (const auto& node : nodes)
    answers.push_back(spawn<SoftwareProbe>({.node = node.id}).call<&SoftwareProbe::look>());

  Json report = Json::array();
  for (size_t index = 0; index < nodes.size(); ++index) {
    GpuSoftware software;
    try {
      software = answers[index].get(60s);
    } catch (const Error& error) {
      software.problem = error.what();
    }
    common.json ? report.push_back(to_json(nodes[index], software)) : print_node(nodes[index], software);
  }
  if (common.json) print_json(report);
  return 0;
}

}  // namespace raylite::cli
