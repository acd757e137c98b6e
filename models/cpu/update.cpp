// The two ends of a step: the loss, and what is done with the gradients.

#include <atomic>
#include <utility>

#include "models/cpu/kernels.hpp"
#include "models/maths.hpp"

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
  return [classes = op.classes, pass = bindings.memory.pass, update = bindings.memory.update,
          logits = Rows(bindings, op.logits), gradients = Rows(bindings, op.logits_gradient),
          totals = bindings.address(op.totals)] {
    double loss = 0;
    double correct = 0;
    for (Row row{0, 0}; std::cmp_less(row.index, pass->rows); ++row.index) {
      const auto score = maths::cross_entropy(logits[row].data(), classes, pass->labels[pass->indices()[row.index]],
                                              pass->row_weight * update->loss_scale, gradients[row].data());
      loss += score.loss;
      correct += score.is_correct ? 1 : 0;
    }
    if (gradients) totals[0] = totals[1] = 0;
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

graph::Launch bind(const ops::Update& op, const Bindings& bindings) {
  const std::span gradients(bindings.address(op.gradients), bindings[op.gradients].elements);
  const std::span weights(bindings.address(op.weights), bindings[op.weights].elements);
  return [=, optimizer = op.optimizer, slots = bindings.address(op.slots), memory = bindings.memory] {
    UpdateState& state = *memory.update;
    share_out(gradients.size(), [&](size_t first, size_t last, int) {
      if (!simd::all_finite(gradients.subspan(first, last - first))) std::atomic_ref(state.saw_non_finite) = 1;
    });
    maths::begin_update(state, optimizer, *memory.learning_rate);
    if (!state.applies) return;
    share_out(weights.size(), [&](size_t first, size_t last, int) {
      simd::adam(optimizer, state, weights.subspan(first, last - first), slots + first, slots + weights.size() + first,
                 &gradients[first]);
    });
  };
}

}  // namespace raylite::cpu
