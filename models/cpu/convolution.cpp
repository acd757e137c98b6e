// A convolution is the product of its input's patches and its kernel. So its kernel's gradient is the patches'
// transpose times the output's gradient, and its patches' is that gradient times the kernel's transpose.

#include <algorithm>

#include "models/cpu/kernels.hpp"
#include "models/cpu/patches.hpp"
#include "models/cpu/pooled_gradient.hpp"
#include "models/cpu/whole_pass.hpp"
#include "models/cpu/winograd.hpp"

namespace raylite::cpu {
namespace {

/// Pixels taken at a time, so that their rows of the gradient stay in cache.
constexpr size_t pixel_block = 256;

/// Takes a product that is written for the first group of channels through all of them.
struct Groups {
  Groups(int all_channels, int all_filters, int groups)
      : count(groups), channels(all_channels / count), filters(all_filters / count) {}
  explicit Groups(const ops::ConvolveGradient& op) : Groups(op.window.channels, op.filters, op.groups) {}

  bool is_depthwise() const { return channels == 1 && filters == 1; }

  /// `strides` lead from one group's left, right and result to the next's.
  void multiply(simd::Product product, const std::array<size_t, 3>& strides) const {
    if (is_depthwise()) {
      product.width = count;
      return simd::multiply_by_channel(product);
    }
    for (size_t group = 0; group < count; ++group) {
      simd::multiply(product);
      product.left += strides[0];
      product.right += strides[1];
      product.result += strides[2];
      if (product.epilogue.bias != nullptr) product.epilogue.bias += strides[2];
    }
  }

  size_t count, channels, filters;
};

RowKernel bind_direct(const ops::Window& window, int filters, int group_count, const float* kernel,
                      simd::Epilogue epilogue, Rows<> inputs, Rows<> outputs) {
  const auto patches = std::make_shared<Patches>(window, group_count);
  return {[=, groups = Groups(window.channels, filters, group_count),
           pixels = multiples(patches->origins().size(), filters)](Row row) {
    groups.multiply({patches->pad(inputs[row], row.thread), patches->origins(), patches->elements(), kernel,
                     static_cast<size_t>(filters), groups.filters, outputs[row].data(), pixels, false, epilogue},
                    {groups.channels, groups.filters, groups.filters});
  }};
}

RowKernel bind_direct_kernel_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto patches = std::make_shared<Patches>(op.window, op.groups);
  const size_t filters = op.filters;
  const auto sums = std::make_shared<Scratch<>>(patches->elements().size() * filters);
  return {.run =
              [=, groups = Groups(op), kernel_rows = multiples(patches->elements().size(), op.filters),
               inputs = Rows(bindings, op.input), gradients = Rows(bindings, op.output_gradient)](Row row) {
                const float* image = patches->pad(inputs[row], row.thread);
                const std::span origins = patches->origins();
                for (size_t first = 0; first < origins.size(); first += pixel_block) {
                  groups.multiply({image, patches->elements(),
                                   origins.subspan(first, std::min(pixel_block, origins.size() - first)),
                                   &gradients[row][first * filters], filters, groups.filters,
                                   (*sums)[row.thread].data(), kernel_rows, true},
                                  {groups.channels, groups.filters, groups.filters});
                }
              },
          .after = [sums, total = bindings.address(op.kernel_gradient)] { collect(*sums, total); }};
}

RowKernel bind_direct_input_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto patches = std::make_shared<Patches>(op.window, op.groups);
  const Groups groups(op);
  const size_t patch_size = patches->elements().size();
  const size_t run = groups.count == 1 && op.window.dilation.width == 1
                         ? op.window.size.width * groups.channels
                         : groups.channels;  // Contiguous numbers of a patch.
  const bool is_depthwise = groups.is_depthwise();
  const float* kernel = bindings.address(op.kernel);
  const auto transposed = std::make_shared<Scratch<>>(patch_size * op.filters, 1);
  // Column by column: a load that overlaps a recent store in part must wait for it.
  std::vector<int32_t> pixels;
  std::vector<int32_t> origins;
  for (int index = 0; index < op.window.output.area(); ++index) {
    const int pixel = run == groups.channels
                          ? index
                          : index % op.window.output.height * op.window.output.width + index / op.window.output.height;
    pixels.push_back(pixel * op.filters);
    origins.push_back(patches->origins()[pixel]);
  }
  return {.run =
              [=, filters = multiples(groups.filters, 1), gradients = Rows(bindings, op.output_gradient),
               results = Rows(bindings, op.input_gradient)](Row row) {
                float* sum = patches->begin_sum(results[row], row.thread);
                for (size_t first = 0; first < patch_size; first += is_depthwise ? 1 : run) {
                  const float* right = is_depthwise ? kernel + first * groups.count : &(*transposed)[0][first];
                  groups.multiply({gradients[row].data(), pixels, filters, right, patch_size, run,
                                   sum + patches->elements()[first], origins, true},
                                  {groups.filters, groups.filters * patch_size, groups.channels});
                }
                patches->end_sum(results[row], row.thread);
              },
          .before =
              [=, filters = static_cast<size_t>(op.filters)] {
                transpose({kernel, filters}, patch_size, filters, {(*transposed)[0].data(), patch_size});
              }};
}

/// With a stride of 1, the input's gradient is itself a convolution: of the output's, with the kernel turned round.
ops::Window reversed(const ops::ConvolveGradient& op) {
  const ops::Window& window = op.window;
  const Extent padding{window.reach().height - 1 - window.padding.height,
                       window.reach().width - 1 - window.padding.width};
  return {window.output, window.size, window.strides, padding, window.input, op.filters, window.dilation};
}

bool uses_winograd(const auto& op) { return op.groups == 1 && winograd::suits(op.window, op.filters); }
bool suits_whole_pass(const auto& op, int rows) {
  constexpr int pixels_to_repay_winograd = 512;  // It transforms the kernel in every pass.
  return op.groups == 1 && (!uses_winograd(op) || rows * int64_t{op.window.output.area()} < pixels_to_repay_winograd) &&
         whole_pass::suits(op.window, op.filters);
}

bool input_gradient_uses_winograd(const ops::ConvolveGradient& op) {
  return op.groups == 1 && !op.pool && winograd::suits(reversed(op), op.window.channels);
}

bool reverses(const ops::ConvolveGradient& op) {
  const ops::Window& window = op.window;
  if (window.strides != 1) return false;
  if (op.groups > 1 || input_gradient_uses_winograd(op)) return true;
  // A few channels fill more of their vectors side by side in a row of the patch, which repays adding to memory.
  const bool is_narrow = window.dilation.width == 1 && 3 * vectors_in(int64_t{window.size.width} * window.channels) <=
                                                           2 * vectors_in(window.channels) * window.size.width;
  return !is_narrow;
}

RowKernel bind_reversed_input_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const size_t taps = op.window.size.area();
  const size_t tap_size = Groups(op).channels * op.filters;
  const auto turned = std::make_shared<Scratch<>>(taps * tap_size, 1);
  const auto turn = [=, groups = Groups(op), kernel = bindings.address(op.kernel)] {
    for (size_t tap = 0; tap < taps; ++tap) {
      for (size_t group = 0; group < groups.count; ++group)
        transpose(
            {kernel + tap * tap_size + group * groups.filters, groups.count * groups.filters}, groups.channels,
            groups.filters,
            {&(*turned)[0][(taps - 1 - tap) * tap_size + group * groups.channels], groups.count * groups.channels});
    }
    return (*turned)[0].data();
  };
  const Rows gradients(bindings, op.output_gradient);
  const Rows results(bindings, op.input_gradient);
  if (input_gradient_uses_winograd(op))
    return winograd::bind_convolution(reversed(op), op.window.channels, turn, {}, gradients, results);
  return chain({.before = turn},
               bind_direct(reversed(op), op.window.channels, op.groups, (*turned)[0].data(), {}, gradients, results));
}

}  // namespace

RowKernel bind(const ops::Convolve& op, const Bindings& bindings) {
  if (takes_whole_pass(op, bindings.graph.rows)) return {.before = whole_pass::bind(op, bindings)};
  const Rows inputs(bindings, op.input);
  const Rows outputs(bindings, op.output);
  const float* kernel = bindings.address(op.kernel);
  const simd::Epilogue epilogue = bind_epilogue(op.epilogue, bindings);
  if (!uses_winograd(op)) return bind_direct(op.window, op.filters, op.groups, kernel, epilogue, inputs, outputs);
  return winograd::bind_convolution(op.window, op.filters, [kernel] { return kernel; }, epilogue, inputs, outputs);
}

RowKernel bind(const ops::ConvolveGradient& op, const Bindings& bindings) {
  if (takes_whole_pass(op, bindings.graph.rows)) return {.before = whole_pass::bind(op, bindings)};
  if (op.pool) return bind_pooled_gradient(op, bindings);
  RowKernel of_kernel;
  if (op.kernel_gradient != ops::none)
    of_kernel = (uses_winograd(op) ? winograd::bind_kernel_gradient : bind_direct_kernel_gradient)(op, bindings);
  if (op.input_gradient == ops::none) return of_kernel;
  return chain(std::move(of_kernel),
               (reverses(op) ? bind_reversed_input_gradient : bind_direct_input_gradient)(op, bindings));
}

bool takes_whole_pass(const graph::Op& op, int rows) {
  if (const auto* forward = std::get_if<ops::Convolve>(&op)) return suits_whole_pass(*forward, rows);
  const auto* backward = std::get_if<ops::ConvolveGradient>(&op);
  return backward != nullptr && !backward->pool && suits_whole_pass(*backward, rows);
}

bool answers_late(const graph::Op& op) {
  if (const auto* forward = std::get_if<ops::Convolve>(&op))
    return uses_winograd(*forward) && winograd::joins_images(forward->window, forward->filters);
  const auto* backward = std::get_if<ops::ConvolveGradient>(&op);
  return backward != nullptr && input_gradient_uses_winograd(*backward) &&
         winograd::joins_images(reversed(*backward), backward->window.channels);
}

}  // namespace raylite::cpu
