#include <algorithm>

#include "models/cpu/kernels.hpp"
#include "models/cpu/patches.hpp"

namespace raylite::cpu {

RowKernel bind(const ops::MaxPool& op, const Bindings& bindings) {
  const ops::Window window = op.window;
  const Grid grid = grid_over_input(window, window.input.width, window.channels);
  std::vector<simd::Tap> all_taps;
  for (int cell = 0; cell < window.size.area(); ++cell) all_taps.push_back({grid.cells[cell], cell});
  const auto edge_taps = std::make_shared<Scratch<simd::Tap>>(all_taps.size());

  const simd::Epilogue epilogue = bind_epilogue(op.epilogue, bindings);

  return {[=, inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output),
           winners = Rows<uint8_t>(bindings, op.winners)](Row row) {
    size_t cell = 0;
    for (int y = 0; y < window.output.height; ++y) {
      for (int x = 0; x < window.output.width; ++x, ++cell) {
        const int top = y * window.strides.height - window.padding.height;
        const int left = x * window.strides.width - window.padding.width;
        const auto is_inside = [&](const simd::Tap& tap) {
          return window.input.contains(top + tap.cell / window.size.width, left + tap.cell % window.size.width);
        };
        std::span<const simd::Tap> taps = all_taps;
        if (!window.input.contains(top, left) ||
            !window.input.contains(top + window.size.height - 1, left + window.size.width - 1)) {
          const auto kept = (*edge_taps)[row.thread].begin();
          taps = {kept, std::ranges::copy_if(all_taps, kept, is_inside).out};
        }
        simd::max_of_taps(inputs[row].data() + grid.origins[cell], taps, window.channels, epilogue,
                          &outputs[row][cell * window.channels], &winners[row][cell * window.channels]);
      }
    }
  }};
}

RowKernel bind(const ops::MaxPoolGradient& op, const Bindings& bindings) {
  return {[channels = op.window.channels, grid = grid_over_input(op.window, op.window.input.width, op.window.channels),
           gradients = Rows(bindings, op.output_gradient), winners = Rows<uint8_t>(bindings, op.winners),
           results = Rows(bindings, op.input_gradient)](Row row) {
    const std::span result = results[row];
    std::ranges::fill(result, 0.0F);
    const float* gradient = gradients[row].data();
    const uint8_t* winner = winners[row].data();
    for (const int32_t origin : grid.origins) {
      for (int channel = 0; channel < channels; ++channel)
        result[origin + grid.cells[*winner++] + channel] += *gradient++;
    }
  }};
}

RowKernel bind(const ops::AveragePool& op, const Bindings& bindings) {
  const ops::Window& window = op.window;
  std::vector<float> factors;
  std::vector<int32_t> from;
  std::vector<int32_t> to;
  for (int cell = 0; cell < window.output.area(); ++cell) {
    const int down = cell / window.output.width;
    const int across = cell % window.output.width;
    for (int tap = 0; tap < window.size.area(); ++tap) {
      const int y = down * window.strides.height - window.padding.height + tap / window.size.width;
      const int x = across * window.strides.width - window.padding.width + tap % window.size.width;
      if (!window.input.contains(y, x)) continue;
      factors.push_back(1 / static_cast<float>(window.cells_inside(down, across)));
      from.push_back((y * window.input.width + x) * window.channels);
      to.push_back(cell * window.channels);
    }
  }
  if (op.is_turned) from.swap(to);
  return {
      [=, channels = window.channels, inputs = Rows(bindings, op.input), outputs = Rows(bindings, op.output)](Row row) {
        std::ranges::fill(outputs[row], 0.0F);
        simd::add_scaled_rows(factors, inputs[row].data(), from.data(), outputs[row].data(), to.data(), channels);
      }};
}

}  // namespace raylite::cpu
