#include "models/cuda/context.hpp"
#include "models/cuda/pooling_kernels.hpp"

namespace raylite::cuda {

Launches bind(const ops::MaxPool& op, const Bindings& bindings, Context& context) {
  return context.with_packs(op.window.channels, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(
        count_of(bindings, op.output) / Width,
        MaxPool<Real, Width>{op.window, bind_epilogue(op.epilogue, bindings), bindings.address<Values>(op.input),
                             bindings.address<Values>(op.output), bindings.address<Pack<uint8_t, Width>>(op.winners)});
  });
}

Launches bind(const ops::MaxPoolGradient& op, const Bindings& bindings, Context& context) {
  return context.with_packs(op.window.channels, [&]<class Real, int Width>(Pack<Real, Width> pack) {
    using Values = decltype(pack);
    return context.bind(count_of(bindings, op.input_gradient) / Width,
                        MaxPoolGradient<Real, Width>{op.window, bindings.address<Values>(op.output_gradient),
                                                     bindings.address<Pack<uint8_t, Width>>(op.winners),
                                                     bindings.address<Values>(op.input_gradient)});
  });
}

Launches bind(const ops::AveragePool& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        AveragePool<Real>{op.window, op.is_turned, bindings.address<Real>(op.input),
                                          bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::SumPixels& op, const Bindings& bindings, Context& context) {
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        SumPixels<Real>{narrow(bindings[op.input].elements), narrow(bindings[op.output].elements),
                                        bindings.address<Real>(op.input), bindings.address<Real>(op.factor),
                                        bindings.address<Real>(op.output)});
  })};
}

}  // namespace raylite::cuda
