// The two ends of a step: the loss, and what is done with the gradients.

#include <algorithm>
#include <atomic>
#include <utility>

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {

namespace {

RAYLITE_FOR_EACH_CPU void convert(const Elements& from, const Elements& to) {
  const auto copy = [&]<class From, class To>(From, To) {
    const auto* __restrict source = reinterpret_cast<const From*>(from.data);
    auto* __restrict target = reinterpret_cast<To*>(to.data);
    for (size_t i = 0, count = from.count; i < count; ++i) target[i] = static_cast<To>(static_cast<float>(source[i]));
  };
  if (from.type == ElementType::float32)
    return to.type == ElementType::float16 ? copy(0.0F, Float16()) : copy(0.0F, BFloat16());
  from.type == ElementType::float16 ? copy(Float16(), 0.0F) : copy(BFloat16(), 0.0F);
}

std::span<float> numbers_of(ops::ValueId id, const Bindings& bindings) {
  return {bindings.address(id), bindings[id].elements};
}

}  // namespace

graph::Launch bind(const ops::Convert& op, const Bindings& bindings) {
  const auto elements = [&](ops::ValueId id) {
    return Elements(bindings.address<std::byte>(id), bindings[id].elements, bindings[id].type);
  };
  return [from = elements(op.from), to = elements(op.to)] {
    share_out(from.count, [&](size_t first, size_t last, int) {
      convert(from.slice(first, last - first), to.slice(first, last - first));
    });
  };
}

graph::Launch bind(const ops::Score& op, const Bindings& bindings) {
  return [op, kept = bindings.address(op.kept_logits), pass = bindings.memory.pass, update = bindings.memory.update,
          logits = Rows(bindings, op.logits), gradients = Rows(bindings, op.logits_gradient),
          totals = bindings.address(op.totals)] {
    double loss = 0;
    double correct = 0;
    for (Row row{0, 0}; std::cmp_less(row.index, pass->rows); ++row.index) {
      const auto score = maths::score(op.loss, logits[row].data(), op.outputs, pass->labels[pass->indices()[row.index]],
                                      pass->row_weight * update->loss_scale, gradients[row].data());
      if (kept != nullptr) std::ranges::copy(logits[row], kept + row.index * op.outputs);
      loss += score.loss;
      correct += score.is_correct ? 1 : 0;
    }
    if (kept == nullptr) totals[0] = totals[1] = 0;
    totals[0] += static_cast<float>(loss * pass->row_weight);
    totals[1] += static_cast<float>(correct * pass->row_weight);
  };
}

graph::Launch bind(const ops::Drain& op, const Bindings& bindings) {
  return [count = bindings[op.from].elements, from = bindings.address(op.from), to = bindings.address(op.to)] {
    share_out(count, [=](size_t first, size_t last, int) {
      for (size_t i = first; i < last; ++i) to[i] += std::exchange(from[i], 0.0F);
    });
  };
}

graph::Launch bind(const ops::Regularize& op, const Bindings& bindings) {
  return
      [op, weights = numbers_of(op.weights, bindings), target = bindings.address(op.target), memory = bindings.memory] {
        if (!op.is_gradient) {
          *target += memory.pass->share() * static_cast<float>(simd::sum_penalties(op.penalty, weights));
          return;
        }
        share_out(weights.size(), [=, penalty = op.penalty, scale = memory.pass->share() * memory.update->loss_scale](
                                      size_t first, size_t last, int) {
          for (size_t i = first; i < last; ++i) target[i] += scale * penalty.slope(weights[i]);
        });
      };
}

graph::Launch bind(const ops::BeginUpdate& op, const Bindings& bindings) {
  return [gradients = numbers_of(op.gradients, bindings), rows = bindings.address(op.row_gradients),
          memory = bindings.memory] {
    for (const std::span values : {gradients, {rows, rows == nullptr ? 0 : memory.touched.value_count()}}) {
      share_out(values.size(), [&](size_t first, size_t last, int) {
        if (!simd::all_finite(values.subspan(first, last - first))) std::atomic_ref(memory.update->saw_non_finite) = 1;
      });
    }
    maths::begin_update(*memory.update);
  };
}

graph::Launch bind(const ops::ClipNorm& op, const Bindings& bindings) {
  return [limit = op.limit, gradients = numbers_of(op.gradients, bindings), state = bindings.memory.update] {
    const float factor =
        maths::norm_factor(static_cast<float>(simd::sum_penalties({0, 1}, gradients)), limit / state->gradient_scale);
    for (float& gradient : factor < 1 ? gradients : std::span<float>()) gradient *= factor;
  };
}

graph::Launch bind(const ops::Optimize& op, const Bindings& bindings) {
  return [op, weights = numbers_of(op.weights, bindings), gradients = bindings.address(op.gradients),
          slots = bindings.address(op.slots), memory = bindings.memory] {
    if (!memory.update->applies) return;
    const maths::Pace pace = op.rule.pace(*memory.update, memory.learning_rates[op.group]);
    share_out(weights.size(), [&](size_t first, size_t last, int) {
      simd::optimize(op.rule, pace, weights.subspan(first, last - first), gradients + first, slots + first,
                     op.slot_stride);
    });
  };
}

graph::Launch bind(const ops::MoveAverage& op, const Bindings& bindings) {
  return [momentum = op.momentum, averages = numbers_of(op.average, bindings), values = bindings.address(op.value),
          state = bindings.memory.update] {
    for (size_t i = 0; state->applies && i < averages.size(); ++i)
      averages[i] = maths::moving_average(averages[i], values[i], momentum);
  };
}

}  // namespace raylite::cpu
