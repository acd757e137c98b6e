#include "models/differentiate.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

namespace raylite::graph {
namespace {

using ops::none;

class Differentiator {
 public:
  explicit Differentiator(Graph& graph) : graph_(graph), parts_(graph.values.size()), is_wanted_(graph.values.size()) {
    // Only what depends on a trained weight has a gradient worth computing.
    for (size_t id = 0; id < graph.values.size(); ++id) is_wanted_[id] = graph.values[id].is_trained;
    for (const Op& op : graph.ops) {
      const bool is_wanted = std::ranges::any_of(reads_of(op), [&](ValueId read) { return is_wanted_[read]; });
      for (const ValueId written : writes_of(op)) is_wanted_[written] = is_wanted_[written] || is_wanted;
      if (const auto* calibrate = std::get_if<ops::Calibrate>(&op)) calibrations_.emplace(calibrate->table, *calibrate);
    }
  }

  void run() {
    for (size_t index = graph_.ops.size(); index-- > 0;) {
      const Op forward = graph_.ops[index];
      if (auto* score = std::get_if<ops::Score>(&graph_.ops[index])) {
        score->logits_gradient = new_part(score->logits);
      } else if (const auto* regularizer = std::get_if<ops::Regularize>(&forward)) {
        penalties_.emplace(regularizer->weights, regularizer->penalty);
      } else if (const ValueId gradient = total_of(writes_of(forward)[0]); gradient != none) {
        std::visit([&](const auto& op) { turn(op, gradient); }, forward);
        for (const ValueId read : reads_of(forward)) penalize(read);
      }
    }
  }

 private:
  void emit(const Op& op) { graph_.ops.push_back(op); }

  /// Where one of a value's readers leaves its part of the gradient.
  ValueId new_part(ValueId value) {
    if (value == none || !is_wanted_[value]) return none;
    Value gradient = graph_.values[value];
    if (gradient.region == Region::weights) gradient.region = Region::gradients;
    return parts_[value].emplace_back(graph_.add(gradient));
  }

  /// For an op that passes its gradient on unchanged.
  void pass_on(ValueId value, ValueId gradient) {
    if (is_wanted_[value]) parts_[value].push_back(gradient);
  }

  ValueId total_of(ValueId value) {
    std::vector<ValueId>& parts = parts_[value];
    for (; parts.size() > 1; parts.pop_back()) {
      const ValueId sum = graph_.add(graph_.values[parts[0]]);
      emit(ops::Combine{false, std::exchange(parts[0], sum), parts.back(), sum});
    }
    return parts.empty() ? none : parts[0];
  }

  void penalize(ValueId weights) {
    if (const auto entry = penalties_.extract(weights))
      emit(ops::Regularize{entry.mapped(), true, weights, total_of(weights)});
  }

  void turn(const ops::Embed& op, ValueId gradient) {
    if (is_wanted_[op.tables])
      emit(ops::EmbedGradient{op.lookups, op.ids_per_sample, gradient, graph_.add({Region::row_gradients})});
  }

  void turn(const ops::Convolve& op, ValueId gradient) {
    emit(ops::ConvolveGradient{op.window, op.filters, op.groups, gradient, op.input, op.kernel, new_part(op.input),
                               new_part(op.kernel)});
  }

  void turn(const ops::Multiply& op, ValueId gradient) {
    emit(ops::MultiplyGradient{op.inputs, op.units, gradient, op.input, op.kernel, new_part(op.input),
                               new_part(op.kernel)});
  }

  void turn(const ops::Activate& op, ValueId gradient) {
    const ValueId of_bias = new_part(op.epilogue.bias);
    if (op.epilogue.relu)
      return emit(
          ops::ActivateGradient{op.channels, gradient, op.output, new_part(op.input), of_bias, op.epilogue.ceiling});
    pass_on(op.input, gradient);
    if (of_bias != none) emit(ops::ActivateGradient{op.channels, gradient, none, none, of_bias});
  }

  void turn(const ops::MaxPool& op, ValueId gradient) {
    emit(ops::MaxPoolGradient{op.window, gradient, op.winners, new_part(op.input)});
  }
  void turn(const ops::AveragePool& op, ValueId gradient) {
    emit(ops::AveragePool{op.window, true, gradient, new_part(op.input)});
  }
  void turn(const ops::Drop& op, ValueId gradient) {
    emit(ops::Drop{op.rate, op.seed, op.stream, gradient, new_part(op.input)});
  }
  void turn(const ops::ApplyCurve& op, ValueId gradient) {
    emit(ops::ApplyCurve{op.curve, op.input, new_part(op.input), gradient});
  }

  void turn(const ops::Combine& op, ValueId gradient) {
    const auto for_whole = [&](ValueId operand, ValueId other) {
      if (!op.multiplies) return pass_on(operand, gradient);
      if (is_wanted_[operand]) emit(ops::Combine{true, gradient, other, new_part(operand)});
    };
    for_whole(op.left, op.right);
    if (graph_.values[op.right].elements == graph_.values[op.left].elements) return for_whole(op.right, op.left);
    if (is_wanted_[op.right]) emit(ops::SumPixels{gradient, op.multiplies ? op.left : none, new_part(op.right)});
  }

  void turn(const ops::Paste& op, ValueId gradient) {
    const ops::Box back{{-op.at.pixels.height, -op.at.pixels.width}, -op.at.channels};
    if (is_wanted_[op.input]) emit(ops::Paste{op.to, op.from, back, false, gradient, new_part(op.input)});
  }

  /// This also covers the two ops that made its table.
  void turn(const ops::Normalize& op, ValueId gradient) {
    const ops::Calibrate& made = calibrations_.at(op.table);
    if (made.sums != none) {
      const ValueId sums = graph_.add(graph_.values[made.sums]);
      emit(ops::SumChannels{op.channels, op.input, op.table, gradient, sums});  // The table starts with the mean.
      emit(ops::CalibrateGradient{op.channels, made.pixels, sums, op.table, new_part(made.gamma), new_part(made.beta)});
      penalize(made.gamma);
      penalize(made.beta);
    }
    if (is_wanted_[op.input])
      emit(ops::NormalizeGradient{op.channels, gradient, made.sums == none ? none : op.input, op.table,
                                  new_part(op.input)});
  }

  static void turn(const auto&, ValueId) { throw std::logic_error("an op has no gradient rule"); }

  Graph& graph_;
  std::vector<std::vector<ValueId>> parts_;
  std::vector<bool> is_wanted_;
  std::map<ValueId, ops::Calibrate> calibrations_;
  std::map<ValueId, maths::Penalty> penalties_;
};

}  // namespace

void differentiate(Graph& graph) { Differentiator(graph).run(); }

}  // namespace raylite::graph
