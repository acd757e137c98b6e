#include "models/differentiate.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/overloaded.hpp"

namespace raylite::graph {
namespace {

using ops::none;

class Gradients {
 public:
  explicit Gradients(Graph& graph) : graph_(graph), ids_(graph.values.size(), none), is_wanted_(graph.values.size()) {
    // Only what depends on a weight has a gradient worth computing.
    for (size_t id = 0; id < graph.values.size(); ++id) is_wanted_[id] = graph.values[id].region == Region::weights;
    for (const Op& op : graph.ops) {
      const bool is_wanted = std::ranges::any_of(reads_of(op), [&](ValueId read) { return is_wanted_[read]; });
      for (const ValueId written : writes_of(op)) is_wanted_[written] = is_wanted;
    }
  }

  ValueId of(ValueId value) {
    if (value == none || !is_wanted_[value]) return none;
    if (ids_[value] == none) {
      Value gradient = graph_.values[value];
      if (gradient.region == Region::weights) gradient.region = Region::gradients;
      ids_[value] = graph_.add(gradient);
    }
    return ids_[value];
  }

  /// For an op that passes its gradient on unchanged.
  void share(ValueId input, ValueId output) { ids_[input] = of(output); }

 private:
  Graph& graph_;
  std::vector<ValueId> ids_;
  std::vector<bool> is_wanted_;
};

}  // namespace

void differentiate(Graph& graph) {
  Gradients d(graph);
  auto& score = std::get<ops::Score>(graph.ops.back());
  score.logits_gradient = d.of(score.logits);

  const auto rule = Overloaded{
      [&](const ops::Convolve& op) -> Op {
        return ops::ConvolveGradient{op.window, op.filters,     d.of(op.output), op.input,
                                     op.kernel, d.of(op.input), d.of(op.kernel)};
      },
      [&](const ops::Multiply& op) -> Op {
        return ops::MultiplyGradient{op.inputs, op.units,       d.of(op.output), op.input,
                                     op.kernel, d.of(op.input), d.of(op.kernel)};
      },
      [&](const ops::Activate& op) -> Op {
        if (!op.epilogue.relu) {
          d.share(op.input, op.output);
          return ops::ActivateGradient{op.channels, d.of(op.output), none, none, d.of(op.epilogue.bias)};
        }
        return ops::ActivateGradient{op.channels, d.of(op.output), op.output, d.of(op.input), d.of(op.epilogue.bias)};
      },
      [&](const ops::MaxPool& op) -> Op {
        return ops::MaxPoolGradient{op.window, d.of(op.output), op.winners, d.of(op.input)};
      },
      [&](const ops::Drop& op) -> Op {
        return ops::Drop{op.rate, op.seed, op.stream, d.of(op.output), d.of(op.input)};
      },
      [](const auto&) -> Op { throw std::logic_error("an op has no gradient rule"); }};

  for (auto index = std::ssize(graph.ops) - 2; index >= 0; --index) {
    const Op forward = graph.ops[index];
    if (d.of(writes_of(forward)[0]) != none) graph.ops.push_back(std::visit(rule, forward));
  }
}

}  // namespace raylite::graph
