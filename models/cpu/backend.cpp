#include "models/cpu/backend.hpp"

#include <limits>

#include "models/cpu/kernels.hpp"
#include "models/rewrites.hpp"

namespace raylite::cpu {
namespace {

using graph::Graph;
using graph::Launch;
using graph::Stage;

template <class Kind>
constexpr bool takes_rows =
    std::is_same_v<decltype(cpu::bind(std::declval<Kind>(), std::declval<Bindings>())), RowKernel>;

bool op_takes_rows(const graph::Op& op) {
  return std::visit([]<class Kind>(const Kind&) { return takes_rows<Kind>; }, op);
}

Launch run_row_by_row(std::vector<RowKernel> kernels, const graph::PassInputs* pass) {
  return [kernels = std::move(kernels), pass] {
    for (const RowKernel& kernel : kernels) {
      if (kernel.before) kernel.before();
    }
    share_out(pass->rows, [&](size_t first, size_t last, int thread) {
      for (size_t index = first; index < last; ++index) {
        for (const RowKernel& kernel : kernels) kernel.run({index, thread});
      }
    });
    for (const RowKernel& kernel : kernels) {
      if (kernel.after) kernel.after();
    }
  };
}

class Cpu final : public graph::Backend {
 public:
  explicit Cpu(bool fuses) : fuses_(fuses) {}

  void prepare(Graph& forward) override {
    if (fuses_) graph::pool_before_activating(forward);
  }

  std::vector<Stage> lower(Graph& graph) override {
    if (fuses_) {
      graph::activate_in_epilogue<ops::Convolve>(graph);
      graph::activate_in_epilogue<ops::MaxPool>(graph);
      graph::sparse_gradient_behind_pool(graph);
    }
    std::vector<Stage> stages;
    for (const graph::Op& op : graph.ops) {
      const bool continues = fuses_ && !stages.empty() && op_takes_rows(stages.back().back()) && op_takes_rows(op);
      (continues ? stages.back() : stages.emplace_back()).push_back(op);
    }
    // What is made and used up within a run of row kernels is never stored for the whole batch.
    for (auto value = graph.values.begin(); const auto [first, last] : lifetimes_of(graph, stages)) {
      const bool is_local = first >= 0 && first == last && op_takes_rows(stages[first][0]);
      if (is_local && value->region == graph::Region::arena) value->scratch_rows = thread_count();
      ++value;
    }
    return stages;
  }

  Launch bind(std::span<const Stage> stages, const Bindings& bindings) override {
    std::vector<Launch> launches;
    for (const Stage& stage : stages) {
      std::vector<RowKernel> kernels;
      const auto bind_one = [&]<class Kind>(const Kind& op) {
        if constexpr (takes_rows<Kind>) {
          kernels.push_back(cpu::bind(op, bindings));
        } else {
          launches.push_back(cpu::bind(op, bindings));
        }
      };
      for (const graph::Op& op : stage) std::visit(bind_one, op);
      if (!kernels.empty()) launches.push_back(run_row_by_row(std::move(kernels), bindings.memory.pass));
    }
    return [launches = std::move(launches)] {
      for (const Launch& launch : launches) launch();
    };
  }

  /// The cores that would reduce a bucket are busy computing the next.
  size_t bucket_bytes() const override { return std::numeric_limits<size_t>::max(); }

 private:
  bool fuses_;
};

}  // namespace

std::unique_ptr<graph::Backend> make_backend(bool fuses) { return std::make_unique<Cpu>(fuses); }

}  // namespace raylite::cpu
