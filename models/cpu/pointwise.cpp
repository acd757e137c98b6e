#include <algorithm>

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {

RowKernel bind(const ops::LoadSamples& op, const Bindings& bindings) {
  return {[preprocess = op.preprocess, pass = bindings.memory.pass, outputs = Rows(bindings, op.output)](Row row) {
    simd::load_sample(*pass, row.index, preprocess, outputs[row]);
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
  RowKernel kernel{[=, channels = op.channels, ceiling = op.ceiling, gradients = Rows(bindings, op.output_gradient),
                    outputs = Rows(bindings, op.relu_output), results = Rows(bindings, op.input_gradient)](Row row) {
    simd::activate_gradient(gradients[row], channels, outputs[row].data(), ceiling, results[row].data(),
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

RowKernel bind(const ops::ApplyCurve& op, const Bindings& bindings) {
  return {[curve = op.curve, inputs = Rows(bindings, op.input), gradients = Rows(bindings, op.output_gradient),
           outputs = Rows(bindings, op.output)](Row row) {
    simd::apply_curve(curve, inputs[row], gradients[row].data(), outputs[row].data());
  }};
}

RowKernel bind(const ops::Combine& op, const Bindings& bindings) {
  return {[op, lefts = Rows(bindings, op.left), rights = Rows(bindings, op.right),
           outputs = Rows(bindings, op.output)](Row row) {
    simd::combine(op.multiplies, lefts[row], rights[row], {nullptr, op.epilogue.relu, op.epilogue.ceiling},
                  outputs[row].data());
  }};
}

RowKernel bind(const ops::Paste& op, const Bindings& bindings) {
  return {[op, inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output)](Row row) {
    const auto overlap = [](int from, int to, int at) { return std::pair(std::max(0, -at), std::min(from, to - at)); };
    const auto [top, bottom] = overlap(op.from.pixels.height, op.to.pixels.height, op.at.pixels.height);
    const auto [left, right] = overlap(op.from.pixels.width, op.to.pixels.width, op.at.pixels.width);
    const auto [first, last] = overlap(op.from.channels, op.to.channels, op.at.channels);
    const int run = op.from.channels == op.to.channels ? right - left : 1;  // In pixels.
    if (op.zeroes_the_rest) std::ranges::fill(outputs[row], 0.0F);
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; x += run) {
        std::copy_n(
            &inputs[row][op.from.index(y, x, first)], run * (last - first),
            &outputs[row][op.to.index(y + op.at.pixels.height, x + op.at.pixels.width, first + op.at.channels)]);
      }
    }
  }};
}

}  // namespace raylite::cpu
