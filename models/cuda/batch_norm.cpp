#include "models/cuda/batch_norm_kernels.hpp"
#include "models/cuda/context.hpp"

namespace raylite::cuda {
namespace {

Launches normalize(const ops::Normalize& op, ops::ValueId gradient, const Bindings& bindings, Context& context) {
  return context.with_packs(op.channels, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(
        count_of(bindings, op.output) / Width,
        Normalize<Real, Width>{bindings.memory.pass, narrow(bindings[op.output].elements / Width),
                               bindings.table(op.table, op.channels), bind_epilogue(op.epilogue, bindings),
                               bindings.address<Values>(op.input), bindings.address<Values>(gradient),
                               bindings.address<Values>(op.output)});
  });
}

}  // namespace

Launches bind(const ops::SumChannels& op, const Bindings& bindings, Context& context) {
  const uint32_t channels = op.channels;
  const uint32_t rows = partial_sums(count_of(bindings, op.input), channels);
  auto* sums = context.allocate<float>(size_t{2} * rows * channels);
  Launches launches{context.with_real([&]<class Real>(Real) {
    return context.bind(size_t{rows} * channels,
                        SumChannels<Real>{bindings.memory.pass, narrow(bindings[op.input].elements), channels,
                                          rows * channels, bindings.address<Real>(op.input),
                                          bindings.address<Real>(op.factor), bindings.address(op.centre), sums});
  })};
  context.sum_rows(sums, rows, 2 * channels, bindings.address(op.sums), false, launches);
  return launches;
}

Launches bind(const ops::Calibrate& op, const Bindings& bindings, Context& context) {
  return {context.bind(op.channels, bindings.kernel_of(op))};
}

Launches bind(const ops::CalibrateGradient& op, const Bindings& bindings, Context& context) {
  return {context.bind(op.channels, bindings.kernel_of(op))};
}

Launches bind(const ops::Normalize& op, const Bindings& bindings, Context& context) {
  return normalize(op, ops::none, bindings, context);
}

Launches bind(const ops::NormalizeGradient& op, const Bindings& bindings, Context& context) {
  return normalize({op.channels, op.input, op.table, op.input_gradient}, op.output_gradient, bindings, context);
}

}  // namespace raylite::cuda
