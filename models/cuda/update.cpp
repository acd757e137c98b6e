#include "models/cuda/context.hpp"
#include "models/cuda/embedding_kernels.hpp"

namespace raylite::cuda {
namespace {

Launches sum_penalties(maths::Penalty penalty, const graph::PassInputs* pass, const float* values, size_t count,
                       float* total, Context& context) {
  const uint32_t threads = std::max(1U, partial_sums(count / 8, 1));
  auto* sums = context.allocate<float>(threads);
  Launches launches{context.bind(threads, SumPenalties{penalty, pass, narrow(count), threads, values, sums})};
  context.sum_rows(sums, threads, 1, total, pass != nullptr, launches);
  return launches;
}

/// `bind_kernel` gets the kernel, which needs the launch that comes first.
Launches with_pace(const ops::Optimize& op, const Bindings& bindings, Context& context, const auto& bind_kernel) {
  const UpdateState* state = bindings.memory.update;
  auto* pace = context.allocate<maths::Pace>(1);
  return {context.bind(1, FindPace{op.rule, state, bindings.memory.learning_rates + op.group, pace}),
          bind_kernel(Optimize{op.rule, state, pace, op.slot_stride, bindings.address(op.gradients),
                               bindings.address(op.weights), bindings.address(op.slots)})};
}

}  // namespace

Launches bind(const ops::Regularize& op, const Bindings& bindings, Context& context) {
  const float* weights = bindings.address(op.weights);
  const size_t count = bindings[op.weights].elements;
  if (!op.is_gradient)
    return sum_penalties(op.penalty, bindings.memory.pass, weights, count, bindings.address(op.target), context);
  return {context.bind(count, AddPenaltySlope{op.penalty, bindings.memory.pass, bindings.memory.update, weights,
                                              bindings.address(op.target)})};
}

Launches bind(const ops::Drain& op, const Bindings& bindings, Context& context) {
  return {context.bind(bindings[op.from].elements, Drain{bindings.address(op.from), bindings.address(op.to)})};
}

Launches bind(const ops::Convert& op, const Bindings& bindings, Context& context) {
  const uint32_t count = narrow(bindings[op.from].elements);
  const auto copy = [&]<class From, class To>(From, To) {
    return context.bind(count,
                        Convert<From, To>{count, 1, bindings.address<From>(op.from), bindings.address<To>(op.to)});
  };
  if (bindings[op.from].type == ElementType::float32) {
    return {bindings[op.to].type == ElementType::float16 ? copy(0.0F, __half()) : copy(0.0F, __nv_bfloat16())};
  }
  return {bindings[op.from].type == ElementType::float16 ? copy(__half(), 0.0F) : copy(__nv_bfloat16(), 0.0F)};
}

Launches bind(const ops::BeginUpdate& op, const Bindings& bindings, Context& context) {
  UpdateState* state = bindings.memory.update;
  Launches launches{
      context.bind(bindings[op.gradients].elements, FindNonFinite{bindings.address(op.gradients), state})};
  if (const float* rows = bindings.address(op.row_gradients))
    launches.push_back(
        context.bind(bindings[op.row_gradients].elements, FindNonFiniteRows{bindings.memory.touched, {rows, state}}));
  launches.push_back(context.bind(1, BeginUpdate{context.device().abort_flag(), state}));
  return launches;
}

Launches bind(const ops::ClipNorm& op, const Bindings& bindings, Context& context) {
  float* gradients = bindings.address(op.gradients);
  auto* squares = context.allocate<float>(1);
  Launches launches = sum_penalties({0, 1}, nullptr, gradients, bindings[op.gradients].elements, squares, context);
  launches.push_back(
      context.bind(bindings[op.gradients].elements, ClipNorm{op.limit, bindings.memory.update, squares, gradients}));
  return launches;
}

Launches bind(const ops::Optimize& op, const Bindings& bindings, Context& context) {
  return with_pace(op, bindings, context,
                   [&](const Optimize& kernel) { return context.bind(bindings[op.weights].elements, kernel); });
}

Launches bind(const ops::OptimizeRows& op, const Bindings& bindings, Context& context) {
  return with_pace(op.optimize, bindings, context, [&](const Optimize& kernel) {
    return context.bind(bindings[op.optimize.gradients].elements,
                        OptimizeRows{{bindings.memory.touched, op.table, op.width}, kernel});
  });
}

Launches bind(const ops::MoveAverage& op, const Bindings& bindings, Context& context) {
  return {context.bind(
      bindings[op.average].elements,
      MoveAverage{op.momentum, bindings.memory.update, bindings.address(op.value), bindings.address(op.average)})};
}

}  // namespace raylite::cuda
