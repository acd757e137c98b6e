#include "models/cpu/patches.hpp"

#include <algorithm>

namespace raylite::cpu {

std::vector<int32_t> multiples(size_t count, int32_t step) {
  std::vector<int32_t> offsets(count);
  for (size_t index = 0; index < count; ++index) offsets[index] = static_cast<int32_t>(index) * step;
  return offsets;
}

Grid grid_over_input(const ops::Window& window, int row_pitch, int cell_pitch) {
  const auto lattice = [&](Extent count, Extent step, Extent shift) {
    std::vector<int32_t> offsets;
    for (int y = 0; y < count.height; ++y) {
      for (int x = 0; x < count.width; ++x) {
        offsets.push_back(((y * step.height - shift.height) * row_pitch + x * step.width - shift.width) * cell_pitch);
      }
    }
    return offsets;
  };
  return {lattice(window.output, window.strides, window.padding), lattice(window.size, window.dilation, 0)};
}

Patches::Patches(const ops::Window& window, int groups)
    : window_(window), padded_(window.padded()), images_(padded_size()), sums_(padded_size()) {
  ops::Window over_padded = window;
  over_padded.padding = 0;
  Grid grid = grid_over_input(over_padded, padded_.width, window.channels);
  origins_ = std::move(grid.origins);
  for (const int32_t cell : grid.cells) {
    for (int channel = 0; channel < window.channels / groups; ++channel) elements_.push_back(cell + channel);
  }
}

size_t Patches::start_of_row(int row) const {
  return (row + window_.padding.height) * row_pitch() + static_cast<size_t>(window_.padding.width) * window_.channels;
}

const float* Patches::pad(std::span<const float> image, int thread) const {
  if (!is_padded()) return image.data();
  const size_t length = image.size() / window_.input.height;
  for (int row = 0; row < window_.input.height; ++row) {
    std::copy_n(&image[row * length], length, &images_[thread][start_of_row(row)]);
  }
  return images_[thread].data();
}

float* Patches::begin_sum(std::span<float> image, int thread) const {
  const std::span sum = is_padded() ? sums_[thread] : image;
  std::ranges::fill(sum, 0.0F);
  return sum.data();
}

void Patches::end_sum(std::span<float> image, int thread) const {
  const size_t length = image.size() / window_.input.height;
  for (int row = 0; is_padded() && row < window_.input.height; ++row) {
    std::copy_n(&sums_[thread][start_of_row(row)], length, &image[row * length]);
  }
}

void transpose(simd::Spaced<const float> from, size_t rows, size_t columns, simd::Spaced<float> to) {
  constexpr size_t band = 8;
  for (size_t first = 0; first < rows; first += band) {
    const size_t last = std::min(rows, first + band);
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = first; row < last; ++row) to[column][row] = from[row][column];
    }
  }
}

}  // namespace raylite::cpu
