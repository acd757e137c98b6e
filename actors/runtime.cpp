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

}  // namespace

std::vector<actors::Handle> actors::spawn(std::string_view class_name, const ActorOptions& options,
                                          std::string arguments, int count, bool ranked) {
  if (arguments.size() > max_constructor_bytes) {
    throw Error("{}'s constructor arguments take {} bytes, over the limit of {}; pass large values to a method",
                class_name, arguments.size(), max_constructor_bytes);
  }
  Cluster& cluster = Cluster::current();
  scheduler::Spawn request{.spec = {cluster.job(),
                                    std::string(class_name),
                                    options.name,
                                    cluster.program(),
                                    std::move(arguments),
                                    {options.cpus, options.gpus, options.resources},
                                    options.placement,
                                    options.max_restarts,
                                    options.detached,
                                    options.wait_seconds,
                                    options.node},
                           .ranked = ranked};
  std::vector<Handle> handles;
  for (int index = 0; index < count; ++index) handles.emplace_back(request.ids.emplace_back(random_hex(8)));
  cluster.ask(std::move(request));
  return handles;
}

Runtime::Runtime(int argc, char** argv) {
  if (auto assignment = scheduler::take_assignment()) {
    cluster_ = std::make_unique<actors::Cluster>(*assignment);
    if (assignment->launch.actor) actors::serve_actor(*cluster_, assignment->launch);
    input_ = std::move(assignment->launch.input);
    return;
  }
  auto access = scheduler::find_cluster(scheduler::Home::from_environment());
  if (!access) {
    private_cluster_ = std::make_unique<scheduler::PrivateCluster>();
    access = private_cluster_->access();
  }
  scheduler::Program program{.executable = store::Blob::of(this_executable(), access->agent_address),
                             .arguments = {argv + 1, argv + argc},
                             .folder = fs::current_path()};
  cluster_ =
      std::make_unique<actors::Cluster>(std::move(*access), this_executable().filename().string(), std::move(program));
}

Runtime::~Runtime() = default;

const std::string& Runtime::job() const { return cluster_->job(); }

std::vector<scheduler::NodeInfo> Runtime::nodes() const { return cluster_->nodes(); }

}  // namespace raylite
