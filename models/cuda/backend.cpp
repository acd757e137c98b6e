#include "models/cuda/backend.hpp"

#include "base/trace.hpp"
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

/// One op at a time, and nothing beside it, so that each has a time of its own.
void run_traced(const std::vector<std::pair<std::string, Launches>>& ops, CudaDevice& device, Trace& trace) {
  trace.time("communication", "queued collectives and copies", [&] { device.synchronize(); });
  for (const auto& op : ops) {
    trace.time("op", op.first, [&] {
      for (const Launch& launch : op.second) launch();
      device.synchronize();
    });
  }
}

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
    std::vector<std::pair<std::string, Launches>> by_op;
    for (const Stage& stage : stages) {
      const Launches own = std::visit([&](const auto& op) { return cuda::bind(op, bindings, context_); }, stage.at(0));
      launches.insert(launches.end(), own.begin(), own.end());
      if (bindings.trace != nullptr) by_op.emplace_back(graph::label_of(stage[0]), own);
    }
    return [segment = std::make_shared<Segment>(std::move(launches), context_, replays_), by_op, trace = bindings.trace,
            &device = context_.device()] {
      trace != nullptr && trace->is_on() ? run_traced(by_op, device, *trace) : segment->run();
    };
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
