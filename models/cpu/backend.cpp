#include "models/cpu/backend.hpp"

#include <limits>

#include "models/cpu/kernels.hpp"
#include "models/cpu/tracing.hpp"
#include "models/rewrites.hpp"

namespace raylite::cpu {
namespace {

using graph::Graph;
using graph::Launch;
using graph::Stage;

template <class Kind>
constexpr bool takes_rows =
    std::is_same_v<decltype(cpu::bind(std::declval<Kind>(), std::declval<Bindings>())), RowKernel>;

template <class Function>
Function both(Function first, Function second) {
  if (!first || !second) return first ? first : second;
  return [first = std::move(first), second = std::move(second)](auto... arguments) {
    first(arguments...);
    second(arguments...);
  };
}

Launch run_row_by_row(RowKernel kernel, const graph::PassInputs* pass) {
  return [kernel = std::move(kernel), pass] {
    if (kernel.before) kernel.before();
    share_out(pass->rows, [&](size_t first, size_t last, int thread) {
      for (size_t index = first; index < last; ++index) kernel.run({index, thread});
      if (kernel.finish) kernel.finish(thread);
    });
    if (kernel.after) kernel.after();
  };
}

class Cpu final : public graph::Backend {
 public:
  explicit Cpu(bool fuses) : fuses_(fuses) {}

  void prepare(Graph& forward) override {
    if (!fuses_) return;
    graph::relu_with_ceiling(forward);
    graph::pool_before_activating(forward);
  }

  std::vector<Stage> lower(Graph& graph) override {
    if (fuses_) {
      graph::activate_in_epilogue<ops::Convolve>(graph);
      graph::activate_in_epilogue<ops::MaxPool>(graph);
      graph::activate_in_epilogue<ops::Normalize>(graph);
      graph::activate_in_epilogue<ops::Combine>(graph);
      graph::sparse_gradient_behind_pool(graph);
      graph::calibrate_first(graph);
      graph::embed_gradient_in_place(graph);
      graph::ignore_gradient_of_zeros(graph);
      graph::reload_samples(graph);
    }
    const auto op_takes_rows = [&](const graph::Op& op) {
      return std::visit([]<class Kind>(const Kind&) { return takes_rows<Kind>; }, op) &&
             !takes_whole_pass(op, graph.rows);
    };
    std::vector<Stage> stages;
    for (const graph::Op& op : graph.ops) {
      const bool continues = fuses_ && !stages.empty() && op_takes_rows(stages.back().back()) && op_takes_rows(op) &&
                             !answers_late(stages.back().back());
      (continues ? stages.back() : stages.emplace_back()).push_back(op);
    }
    // What is made and used up within a run of row kernels is never stored for the whole batch.
    for (auto value = graph.values.begin(); const auto [first, last] : lifetimes_of(graph, stages)) {
      const bool is_local = first >= 0 && first == last && op_takes_rows(stages[first][0]);
      if (is_local && value->is_per_row && value->region == graph::Region::arena) value->scratch_rows = thread_count();
      ++value;
    }
    return stages;
  }

  Launch bind(std::span<const Stage> stages, const Bindings& bindings) override {
    std::vector<Launch> launches;
    for (const Stage& stage : stages) {
      RowKernel rows;
      Launch whole;
      StageTimer timer;
      const auto bind_one = [&]<class Kind>(const Kind& op) {
        auto bound = cpu::bind(op, bindings);
        if (bindings.trace != nullptr) bound = timer.wrap(std::move(bound), op);
        if constexpr (takes_rows<Kind>) {
          rows = chain(std::move(rows), std::move(bound));
        } else {
          whole = std::move(bound);
        }
      };
      for (const graph::Op& op : stage) std::visit(bind_one, op);
      if (!whole) whole = rows.run ? run_row_by_row(std::move(rows), bindings.memory.pass) : rows.before;
      if (whole)
        launches.push_back(bindings.trace != nullptr ? timer.record(std::move(whole), *bindings.trace) : whole);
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

RowKernel chain(RowKernel first, RowKernel second) {
  return {both(std::move(first.run), std::move(second.run)), both(std::move(first.before), std::move(second.before)),
          both(std::move(first.after), std::move(second.after)),
          both(std::move(first.finish), std::move(second.finish))};
}

std::unique_ptr<graph::Backend> make_backend(bool fuses) { return std::make_unique<Cpu>(fuses); }

}  // namespace raylite::cpu
