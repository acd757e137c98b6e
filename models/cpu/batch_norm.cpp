#include <algorithm>

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {
namespace {

graph::Launch for_each_channel(const auto& kernel) {
  return [kernel] {
    for (uint32_t channel = 0; channel < kernel.table.channels; ++channel) kernel(channel);
  };
}

}  // namespace

RowKernel bind(const ops::SumPixels& op, const Bindings& bindings) {
  return {[unwanted = std::make_shared<Scratch<>>(bindings[op.output].elements), inputs = Rows(bindings, op.input),
           factors = Rows(bindings, op.factor), outputs = Rows(bindings, op.output)](Row row) {
    const std::span output = outputs[row];
    std::ranges::fill(output, 0.0F);
    float* other = (*unwanted)[row.thread].data();
    simd::sum_channels(inputs[row], output.size(), nullptr, factors[row].data(), factors ? other : output.data(),
                       factors ? output.data() : other);
  }};
}

RowKernel bind(const ops::SumChannels& op, const Bindings& bindings) {
  const size_t channels = op.channels;
  const auto sums = std::make_shared<Scratch<>>(2 * channels);
  return {.run =
              [=, centre = bindings.address(op.centre), inputs = Rows(bindings, op.input),
               factors = Rows(bindings, op.factor)](Row row) {
                float* own = (*sums)[row.thread].data();
                simd::sum_channels(inputs[row], channels, centre, factors[row].data(), own, own + channels);
              },
          .after = [sums, total = bindings.address(op.sums)] { collect(*sums, total); }};
}

RowKernel bind(const ops::Normalize& op, const Bindings& bindings) {
  return {[table = bindings.table(op.table, op.channels), epilogue = bind_epilogue(op.epilogue, bindings),
           inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output)](Row row) {
    simd::normalize(inputs[row], table, epilogue, outputs[row].data());
  }};
}

RowKernel bind(const ops::NormalizeGradient& op, const Bindings& bindings) {
  return {[table = bindings.table(op.table, op.channels), gradients = Rows(bindings, op.output_gradient),
           inputs = Rows(bindings, op.input), results = Rows(bindings, op.input_gradient)](Row row) {
    simd::normalize_gradient(gradients[row], inputs[row].data(), table, results[row].data());
  }};
}

graph::Launch bind(const ops::Calibrate& op, const Bindings& bindings) {
  return for_each_channel(bindings.kernel_of(op));
}
graph::Launch bind(const ops::CalibrateGradient& op, const Bindings& bindings) {
  return for_each_channel(bindings.kernel_of(op));
}

}  // namespace raylite::cpu
