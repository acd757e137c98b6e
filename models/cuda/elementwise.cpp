// The ops that run as raylite's own kernels.

#include "models/cuda/context.hpp"

namespace raylite::cuda {
namespace {

/// Enough to fill the largest GPU.
constexpr uint32_t summing_threads = 1 << 18;
constexpr uint32_t terms_per_thread = 128;

uint32_t narrow(size_t count) { return static_cast<uint32_t>(count); }
uint32_t divide_up(uint32_t count, uint32_t by) { return (count + by - 1) / by; }

Epilogue bind_epilogue(const ops::Epilogue& epilogue, const Bindings& bindings) {
  return {bindings.address(epilogue.bias), epilogue.relu};
}

/// Calls `bind_kernel` with the widest pack of activations that divides the channels.
Launches with_packs(int channels, const Context& context, const auto& bind_kernel) {
  return {context.with_real([&]<class Real>(Real) {
    return channels % wide == 0 ? bind_kernel(Pack<Real, wide>{}) : bind_kernel(Pack<Real, 1>{});
  })};
}

/// Sums a matrix's rows in a fixed order, folding it to fewer rows until one is left.
void sum_rows(const float* matrix, uint32_t rows, uint32_t columns, float* total, bool accumulates, Context& context,
              Launches& launches) {
  const uint32_t fewer = divide_up(rows, terms_per_thread);
  float* sums = fewer == 1 ? total : context.allocate<float>(size_t{fewer} * columns);
  launches.push_back(
      context.bind(fewer * columns, Fold{rows * columns, fewer * columns, matrix, sums, fewer == 1 && accumulates}));
  if (fewer > 1) sum_rows(sums, fewer, columns, total, accumulates, context, launches);
}

}  // namespace

Launches bind(const ops::LoadSamples& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        LoadSamples<Real>{bindings.memory.pass, narrow(bindings[op.output].elements), op.scale,
                                          bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::Activate& op, const Bindings& bindings, Context& context) {
  return with_packs(op.channels, context, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(count_of(bindings, op.output) / Width,
                        Activate<Real, Width>{narrow(op.channels / Width), bind_epilogue(op.epilogue, bindings),
                                              bindings.address<Values>(op.input), bindings.address<Values>(op.output)});
  });
}

Launches bind(const ops::ActivateGradient& op, const Bindings& bindings, Context& context) {
  const uint32_t count = narrow(count_of(bindings, op.output_gradient));
  const uint32_t channels = op.channels;
  const uint32_t rows = std::min(divide_up(count / channels, 2), divide_up(summing_threads, channels));
  auto* sums = context.allocate<float>(size_t{rows} * channels);
  Launches launches{context.with_real([&]<class Real>(Real) {
    return context.bind(rows * channels,
                        ActivateGradient<Real>{count, rows * channels, bindings.address<Real>(op.output_gradient),
                                               bindings.address<Real>(op.relu_output),
                                               bindings.address<Real>(op.input_gradient), sums});
  })};
  if (float* bias_gradient = bindings.address(op.bias_gradient))
    sum_rows(sums, rows, channels, bias_gradient, false, context, launches);
  return launches;
}

Launches bind(const ops::MaxPool& op, const Bindings& bindings, Context& context) {
  return with_packs(op.window.channels, context, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(
        count_of(bindings, op.output) / Width,
        MaxPool<Real, Width>{op.window, bind_epilogue(op.epilogue, bindings), bindings.address<Values>(op.input),
                             bindings.address<Values>(op.output), bindings.address<Pack<uint8_t, Width>>(op.winners)});
  });
}

Launches bind(const ops::MaxPoolGradient& op, const Bindings& bindings, Context& context) {
  return with_packs(op.window.channels, context, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(count_of(bindings, op.input_gradient) / Width,
                        MaxPoolGradient<Real, Width>{op.window, bindings.address<Values>(op.output_gradient),
                                                     bindings.address<Pack<uint8_t, Width>>(op.winners),
                                                     bindings.address<Values>(op.input_gradient)});
  });
}

Launches bind(const ops::Drop& op, const Bindings& bindings, Context& context) {
  const uint32_t row_size = narrow(bindings[op.output].elements);
  const uint32_t blocks = divide_up(row_size, maths::DropoutRule::elements_per_block);
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(size_t{blocks} * bindings.graph.rows, Drop<Real>{{op.seed, op.stream, op.rate},
                                                                         bindings.memory.pass,
                                                                         row_size,
                                                                         blocks,
                                                                         bindings.address<Real>(op.input),
                                                                         bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::Score& op, const Bindings& bindings, Context& context) {
  const uint32_t rows = bindings.graph.rows;
  const uint32_t columns = narrow(bindings[op.totals].elements);
  auto* scores = context.allocate<float>(size_t{rows} * columns);
  Launches launches{context.with_real([&]<class Real>(Real) {
    return context.bind(
        rows, Score<Real>{bindings.memory.pass, bindings.memory.update, narrow(op.classes),
                          bindings.address<Real>(op.logits), bindings.address<Real>(op.logits_gradient), scores});
  })};
  sum_rows(scores, rows, columns, bindings.address(op.totals), op.logits_gradient == ops::none, context, launches);
  return launches;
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

Launches bind(const ops::Update& op, const Bindings& bindings, Context& context) {
  UpdateState* state = bindings.memory.update;
  const float* gradients = bindings.address(op.gradients);
  float* slots = bindings.address(op.slots);
  const size_t count = bindings[op.weights].elements;
  return {
      context.bind(bindings[op.gradients].elements, FindNonFinite{gradients, state}),
      context.bind(1, BeginUpdate{op.optimizer, bindings.memory.learning_rate, context.device().abort_flag(), state}),
      context.bind(count, AdamUpdate{maths::AdamStep(op.optimizer), state, gradients, bindings.address(op.weights),
                                     slots, slots + count})};
}

}  // namespace raylite::cuda
