#include "models/cuda/backend.hpp"

#include "models/cuda/context.hpp"
#include "models/rewrites.hpp"

namespace raylite::cuda {
namespace {

using graph::Graph;
using graph::Stage;

/// A run of launches that becomes one CUDA graph.
class Segment {
 public:
  Segment(Launches launches, Context& context, bool replays)
      : launches_(std::move(launches)), context_(context), replays_(replays) {}

  /// The first run is made afresh, since libraries do things on first use that a capture forbids.
  void run() {
    if (!replays_ || !std::exchange(has_run_, true)) return launch_all();
    if (std::exchange(recorded_workspace_, context_.workspace()) != context_.workspace())
      recording_ = context_.record([this] { launch_all(); });
    recording_();
  }

 private:
  void launch_all() const {
    for (const Launch& launch : launches_) launch();
  }

  Launches launches_;
  Context& context_;
  bool replays_;
  bool has_run_ = false;
  Launch recording_;
  const void* recorded_workspace_ = nullptr;
};

class Cuda final : public graph::Backend {
 public:
  Cuda(CudaDevice& device, const graph::Arithmetic& arithmetic, bool replays)
      : context_(device, arithmetic), replays_(replays) {}

  void prepare(Graph& forward) override {
    graph::pool_before_activating(forward);
    for (graph::Value& value : forward.values) {
      if (value.region == graph::Region::arena && value.is_per_row && value.type == ElementType::float32)
        value.type = context_.arithmetic().precision;
    }
  }

  std::vector<Stage> lower(Graph& graph) override {
    graph::activate_in_epilogue<ops::Multiply>(graph);
    graph::activate_in_epilogue<ops::MaxPool>(graph);
    graph::activate_in_epilogue<ops::Normalize>(graph);
    graph::activate_in_epilogue<ops::Combine>(graph);
    std::vector<Stage> stages;
    for (const graph::Op& op : graph.ops) stages.push_back({op});
    return stages;
  }

  Launch bind(std::span<const Stage> stages, const Bindings& bindings) override {
    Launches launches;
    for (const Stage& stage : stages) {
      std::ranges::move(std::visit([&](const auto& op) { return cuda::bind(op, bindings, context_); }, stage.at(0)),
                        std::back_inserter(launches));
    }
    return [segment = std::make_shared<Segment>(std::move(launches), context_, replays_)] { segment->run(); };
  }

  /// Large enough that NCCL's latency does not dominate, and small enough to overlap most of the backward pass.
  size_t bucket_bytes() const override { return 4'000'000; }

 private:
  Context context_;
  bool replays_;
};

}  // namespace

graph::Backend* raylite_cuda_backend(Device& device, const graph::Arithmetic& arithmetic, bool replays) {
  return new Cuda(static_cast<CudaDevice&>(device), arithmetic, replays);
}

}  // namespace raylite::cuda
