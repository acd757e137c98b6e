#include "models/cuda/context.hpp"

namespace raylite::cuda {

Launches bind(const ops::LoadSamples& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        LoadSamples<Real>{bindings.memory.pass, narrow(bindings[op.output].elements), op.preprocess,
                                          bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::Activate& op, const Bindings& bindings, Context& context) {
  return context.with_packs(op.channels, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(count_of(bindings, op.output) / Width,
                        Activate<Real, Width>{narrow(op.channels / Width), bind_epilogue(op.epilogue, bindings),
                                              bindings.address<Values>(op.input), bindings.address<Values>(op.output)});
  });
}

Launches bind(const ops::ActivateGradient& op, const Bindings& bindings, Context& context) {
  const uint32_t count = narrow(count_of(bindings, op.output_gradient));
  const uint32_t channels = op.channels;
  const uint32_t rows = partial_sums(count, channels);
  auto* sums = context.allocate<float>(size_t{rows} * channels);
  Launches launches{context.with_real([&]<class Real>(Real) {
    return context.bind(rows * channels,
                        ActivateGradient<Real>{count, rows * channels, bindings.address<Real>(op.output_gradient),
                                               bindings.address<Real>(op.relu_output),
                                               bindings.address<Real>(op.input_gradient), sums});
  })};
  if (float* bias_gradient = bindings.address(op.bias_gradient))
    context.sum_rows(sums, rows, channels, bias_gradient, false, launches);
  return launches;
}

Launches bind(const ops::ApplyCurve& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output), ApplyCurve<Real>{op.curve, bindings.address<Real>(op.input),
                                                                        bindings.address<Real>(op.output_gradient),
                                                                        bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::Combine& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(
        count_of(bindings, op.output),
        Combine<Real>{op.multiplies, narrow(bindings[op.left].elements), narrow(bindings[op.right].elements),
                      bind_epilogue(op.epilogue, bindings), bindings.address<Real>(op.left),
                      bindings.address<Real>(op.right), bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::Paste& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        Paste<Real>{op.from, op.to, op.at, op.zeroes_the_rest, bindings.address<Real>(op.input),
                                    bindings.address<Real>(op.output)});
  })};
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
    return context.bind(rows, Score<Real>{bindings.memory.pass, bindings.memory.update, op.loss, narrow(op.outputs),
                                          bindings.address<Real>(op.logits), bindings.address(op.kept_logits),
                                          bindings.address<Real>(op.logits_gradient), scores});
  })};
  context.sum_rows(scores, rows, columns, bindings.address(op.totals), op.kept_logits != ops::none, launches);
  return launches;
}

}  // namespace raylite::cuda
