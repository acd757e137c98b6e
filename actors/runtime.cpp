#include "actors/runtime.hpp"

#include "actors/worker.hpp"
#include "base/environment.hpp"
#include "base/hash.hpp"
#include "scheduler/client/access.hpp"
#include "scheduler/client/local_node.hpp"

namespace raylite {
namespace {

/// They pass through the head, which keeps them for restarts.
constexpr size_t max_constructor_bytes = 1 << 20;
constexpr int max_gang_size = 10'000;

}  // namespace

std::vector<actors::Handle> actors::spawn(Gang gang, const ActorOptions& options) {
  if (gang.count < 1 || gang.count > max_gang_size)
    throw Error("a gang has from 1 to {} actors, not {}", max_gang_size, gang.count);
  if (gang.arguments.size() > max_constructor_bytes) {
    throw Error("{}'s constructor arguments take {} bytes, over the limit of {}; pass large values with put()",
                gang.class_name, gang.arguments.size(), max_constructor_bytes);
  }
  Cluster& cluster = Cluster::current();
  scheduler::Spawn request{.spec = {cluster.job(),
                                    std::string(gang.class_name),
                                    options.name,
                                    gang.program.value_or(cluster.program()),
                                    std::move(gang.arguments),
                                    {options.cpus, options.gpus, options.resources},
                                    options.placement,
                                    options.max_restarts,
                                    options.detached,
                                    options.wait_seconds,
                                    options.node},
                           .first_rank = gang.first_rank};
  std::vector<Handle> handles;
  for (int index = 0; index < gang.count; ++index)
    handles.emplace_back(request.ids.emplace_back(gang.id.empty() ? random_hex(8) : gang.id));
  cluster.ask(std::move(request));
  return handles;
}

actors::Handle actors::find(const std::string& name, std::string_view class_name) {
  auto actor = Cluster::current().ask<scheduler::ActorInfo>(scheduler::FindActor{name});
  if (!class_name.empty() && actor.class_name != class_name)
    throw Error("the actor '{}' is a {}, not a {}", name, actor.class_name, class_name);
  return Handle(std::move(actor.id));
}

Runtime::Runtime(int argc, char** argv) {
  if (auto assignment = scheduler::take_assignment()) {
    // It is a pipe that someone is reading, and a worker is killed rather than asked to exit.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    cluster_ = std::make_unique<actors::Cluster>(*assignment);
    if (assignment->launch.actor) actors::serve_actor(*cluster_, assignment->launch);
    input_ = std::move(assignment->launch.input);
    restarts_ = assignment->launch.driver_restarts;
    return;
  }
  auto access = scheduler::find_cluster(scheduler::Home::from_environment());
  if (!access) {
    private_cluster_ = std::make_unique<scheduler::PrivateCluster>();
    access = private_cluster_->access();
  }
  scheduler::Program program{
      .executable = {.path = this_executable()}, .arguments = {argv + 1, argv + argc}, .folder = fs::current_path()};
  cluster_ =
      std::make_unique<actors::Cluster>(std::move(*access), this_executable().filename().string(), std::move(program));
}

Runtime::~Runtime() = default;

const std::string& Runtime::job() const { return cluster_->job(); }

std::vector<scheduler::NodeInfo> Runtime::nodes() const { return cluster_->nodes(); }

}  // namespace raylite
