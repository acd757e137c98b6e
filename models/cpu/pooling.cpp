#include <algorithm>

#include "models/cpu/kernels.hpp"
#include "models/cpu/patches.hpp"

namespace raylite::cpu {
namespace {

/// Windows that follow each other, and have the same cells inside the image.
struct Run {
  size_t first_output;
  std::vector<int32_t> origins;
  std::vector<simd::Tap> taps;
};

std::vector<Run> runs_of(const ops::Window& window) {
  const Grid grid = grid_over_input(window, window.input.width, window.channels);
  std::vector<Run> runs;
  std::vector<simd::Tap> taps;
  for (int pixel = 0; pixel < window.output.area(); ++pixel) {
    taps.clear();
    for_each_cell(window, pixel, [&](int cell, int) { taps.push_back({grid.cells[cell], cell}); });
    if (runs.empty() || !std::ranges::equal(taps, runs.back().taps, {}, &simd::Tap::cell, &simd::Tap::cell))
      runs.push_back({static_cast<size_t>(pixel) * window.channels, {}, taps});
    runs.back().origins.push_back(grid.origins[pixel]);
  }
  return runs;
}

}  // namespace

RowKernel bind(const ops::MaxPool& op, const Bindings& bindings) {
  return {[runs = runs_of(op.window), channels = op.window.channels, epilogue = bind_epilogue(op.epilogue, bindings),
           inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output),
           winners = Rows<uint8_t>(bindings, op.winners)](Row row) {
    for (const auto& [first, origins, taps] : runs)
      simd::max_of_taps(inputs[row].data(), origins, taps, channels, epilogue, &outputs[row][first],
                        &winners[row][first]);
  }};
}

RowKernel bind(const ops::MaxPoolGradient& op, const Bindings& bindings) {
  return {[runs = runs_of(op.window), channels = op.window.channels, gradients = Rows(bindings, op.output_gradient),
           winners = Rows<uint8_t>(bindings, op.winners), results = Rows(bindings, op.input_gradient)](Row row) {
    std::ranges::fill(results[row], 0.0F);
    for (const auto& [first, origins, taps] : runs)
      simd::add_to_winners(&gradients[row][first], &winners[row][first], origins, taps, channels, results[row].data());
  }};
}

RowKernel bind(const ops::AveragePool& op, const Bindings& bindings) {
  const ops::Window& window = op.window;
  // For each pixel of the result, those that it is made from.
  const auto windows_over = [](int size, int stride) { return (size + stride - 1) / stride; };
  const size_t stride = op.is_turned
                            ? std::min(window.output.area(), windows_over(window.size.height, window.strides.height) *
                                                                 windows_over(window.size.width, window.strides.width))
                            : window.size.area();
  std::vector<uint32_t> lengths((op.is_turned ? window.input : window.output).area());
  std::vector<simd::TermLists::Term> terms(lengths.size() * stride);
  for (int pooled = 0; pooled < window.output.area(); ++pooled) {
    const auto cells =
        static_cast<float>(window.cells_inside(pooled / window.output.width, pooled % window.output.width));
    for_each_cell(window, pooled, [&](int, int pixel) {
      const int to = op.is_turned ? pixel : pooled;
      terms[to * stride + lengths[to]++] = {1 / cells, (op.is_turned ? pooled : pixel) * window.channels};
    });
  }
  return {
      [=, channels = window.channels, inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output)](Row row) {
        simd::gather_terms({terms.data(), stride, lengths}, inputs[row].data(), outputs[row].data(), channels, false);
      }};
}

}  // namespace raylite::cpu
