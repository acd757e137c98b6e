#include "models/cpu/kernels.hpp"
#include "models/maths.hpp"

namespace raylite::cpu {

RowKernel bind(const ops::LoadSamples& op, const Bindings& bindings) {
  return {[scale = op.scale, pass = bindings.memory.pass, outputs = Rows(bindings, op.output)](Row row) {
    const std::span output = outputs[row];
    simd::scale_pixels({pass->pixels + pass->indices()[row.index] * output.size(), output.size()}, scale,
                       output.data());
  }};
}

RowKernel bind(const ops::Activate& op, const Bindings& bindings) {
  return {[channels = op.channels, epilogue = bind_epilogue(op.epilogue, bindings), inputs = Rows(bindings, op.input),
           outputs = Rows(bindings, op.output)](Row row) {
    simd::activate(inputs[row], channels, epilogue, outputs[row].data());
  }};
}

RowKernel bind(const ops::ActivateGradient& op, const Bindings& bindings) {
  float* bias_gradient = bindings.address(op.bias_gradient);
  const auto sums = std::make_shared<Scratch<>>(op.channels);
  RowKernel kernel{[=, channels = op.channels, gradients = Rows(bindings, op.output_gradient),
                    outputs = Rows(bindings, op.relu_output), results = Rows(bindings, op.input_gradient)](Row row) {
    simd::activate_gradient(gradients[row], channels, outputs[row].data(), results[row].data(),
                            bias_gradient == nullptr ? nullptr : (*sums)[row.thread].data());
  }};
  if (bias_gradient != nullptr) kernel.after = [=] { collect(*sums, bias_gradient); };
  return kernel;
}

RowKernel bind(const ops::Drop& op, const Bindings& bindings) {
  return {[rule = maths::DropoutRule{op.seed, op.stream, op.rate}, pass = bindings.memory.pass,
           inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output)](Row row) {
    simd::drop(inputs[row], rule, pass->first_key + row.index, outputs[row].data());
  }};
}

}  // namespace raylite::cpu
