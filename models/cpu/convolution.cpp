// A convolution is the product of its input's patches and its kernel. So its kernel's gradient is the patches'
// transpose times the output's gradient, and its input's is that gradient times the kernel's transpose, added into the
// patches.

#include <algorithm>

#include "models/cpu/kernels.hpp"
#include "models/cpu/patches.hpp"
#include "models/cpu/pooled_gradient.hpp"
#include "models/cpu/winograd.hpp"

namespace raylite::cpu {
namespace {

/// Pixels taken at a time, so that their rows of the gradient stay in cache.
constexpr size_t pixel_block = 256;

RowKernel bind_kernel_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto patches = std::make_shared<Patches>(op.window);
  const size_t filters = op.filters;
  const auto sums = std::make_shared<Scratch<>>(patches->elements().size() * filters);
  return {.run =
              [=, kernel_rows = multiples(patches->elements().size(), op.filters), inputs = Rows(bindings, op.input),
               gradients = Rows(bindings, op.output_gradient)](Row row) {
                const float* image = patches->pad(inputs[row], row.thread);
                const std::span origins = patches->origins();
                for (size_t first = 0; first < origins.size(); first += pixel_block) {
                  simd::multiply({image, patches->elements(),
                                  origins.subspan(first, std::min(pixel_block, origins.size() - first)),
                                  &gradients[row][first * filters], filters, filters, (*sums)[row.thread].data(),
                                  kernel_rows, true});
                }
              },
          .after = [sums, total = bindings.address(op.kernel_gradient)] { collect(*sums, total); }};
}

RowKernel bind_direct_input_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto patches = std::make_shared<Patches>(op.window);
  const size_t patch_size = patches->elements().size();
  const auto transposed = std::make_shared<Scratch<>>(patch_size * op.filters, 1);
  return {.run =
              [=, pixels = multiples(patches->origins().size(), op.filters), filters = multiples(op.filters, 1),
               gradients = Rows(bindings, op.output_gradient), results = Rows(bindings, op.input_gradient)](Row row) {
                float* sum = patches->begin_sum(results[row], row.thread);
                for (size_t run = 0; run < patch_size; run += patches->run_length()) {
                  simd::multiply({gradients[row].data(), pixels, filters, &(*transposed)[0][run], patch_size,
                                  patches->run_length(), sum + patches->elements()[run], patches->origins(), true});
                }
                patches->end_sum(results[row], row.thread);
              },
          .before =
              [=, filters = op.filters, kernel = bindings.address(op.kernel)] {
                transpose(kernel, patch_size, filters, (*transposed)[0].data(), patch_size);
              }};
}

/// With a stride of 1, the input's gradient is itself a convolution: of the output's, with the kernel turned round.
ops::Window reversed(const ops::ConvolveGradient& op) {
  const ops::Window& window = op.window;
  const Extent padding{window.size.height - 1 - window.padding.height, window.size.width - 1 - window.padding.width};
  return {window.output, window.size, window.strides, padding, window.input, op.filters};
}

RowKernel bind_winograd_input_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto winograd = std::make_shared<Winograd>(reversed(op), op.window.channels);
  const size_t taps = op.window.size.area();
  const size_t channels = op.window.channels;
  const size_t tap_size = channels * op.filters;
  const auto turned = std::make_shared<Scratch<>>(taps * tap_size, 1);
  return {.run = [=, gradients = Rows(bindings, op.output_gradient), results = Rows(bindings, op.input_gradient)](
                     Row row) { winograd->convolve(gradients[row].data(), {}, results[row].data(), row.thread); },
          .before =
              [=, filters = op.filters, kernel = bindings.address(op.kernel)] {
                for (size_t tap = 0; tap < taps; ++tap) {
                  transpose(kernel + tap * tap_size, channels, filters, &(*turned)[0][(taps - 1 - tap) * tap_size],
                            channels);
                }
                winograd->set_kernel((*turned)[0].data());
              }};
}

}  // namespace

RowKernel bind(const ops::Convolve& op, const Bindings& bindings) {
  const Rows inputs(bindings, op.input);
  const Rows outputs(bindings, op.output);
  const float* kernel = bindings.address(op.kernel);
  const simd::Epilogue epilogue = bind_epilogue(op.epilogue, bindings);
  if (Winograd::suits(op.window, op.filters)) {
    const auto winograd = std::make_shared<Winograd>(op.window, op.filters);
    return {.run = [=](Row row) { winograd->convolve(inputs[row].data(), epilogue, outputs[row].data(), row.thread); },
            .before = [=] { winograd->set_kernel(kernel); }};
  }
  const auto patches = std::make_shared<Patches>(op.window);
  const size_t filters = op.filters;
  return {[=, pixels = multiples(patches->origins().size(), op.filters)](Row row) {
    simd::multiply({patches->pad(inputs[row], row.thread), patches->origins(), patches->elements(), kernel, filters,
                    filters, outputs[row].data(), pixels, false, epilogue});
  }};
}

RowKernel bind(const ops::ConvolveGradient& op, const Bindings& bindings) {
  if (op.pool) return bind_pooled_gradient(op, bindings);
  RowKernel of_kernel = bind_kernel_gradient(op, bindings);
  if (op.input_gradient == ops::none) return of_kernel;
  const RowKernel of_input = Winograd::suits(reversed(op), op.window.channels)
                                 ? bind_winograd_input_gradient(op, bindings)
                                 : bind_direct_input_gradient(op, bindings);
  return {[first = of_kernel.run, second = of_input.run](Row row) {
            first(row);
            second(row);
          },
          of_input.before, of_kernel.after};
}

}  // namespace raylite::cpu
