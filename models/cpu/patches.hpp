#pragma once

#include <vector>

#include "models/cpu/simd.hpp"
#include "models/cpu/threads.hpp"
#include "models/ops.hpp"

namespace raylite::cpu {

/// 0, step, 2 × step, and so on.
std::vector<int32_t> multiples(size_t count, int32_t step);

/// Counted in the widest vectors, so that every CPU chooses the same algorithm.
inline int64_t vectors_in(int64_t numbers) { return (numbers + 15) / 16; }

/// The offset of any cell of any window is the sum of one from each list.
struct Grid {
  std::vector<int32_t> origins;  ///< Of each window's first cell, which may lie in the padding.
  std::vector<int32_t> cells;
};

/// For an input whose cells lie `row_pitch` cells and `cell_pitch` numbers apart.
Grid grid_over_input(const ops::Window& window, int row_pitch, int cell_pitch);

/// Calls `visit(cell, pixel of the input)` for each cell of an output pixel's window that is not padding.
void for_each_cell(const ops::Window& window, int output_pixel, const auto& visit) {
  const int top = output_pixel / window.output.width * window.strides.height - window.padding.height;
  const int left = output_pixel % window.output.width * window.strides.width - window.padding.width;
  for (int cell = 0; cell < window.size.area(); ++cell) {
    const int y = top + cell / window.size.width * window.dilation.height;
    const int x = left + cell % window.size.width * window.dilation.width;
    if (window.input.contains(y, x)) visit(cell, y * window.input.width + x);
  }
}

/// A convolution's view of its input: an image with the zeros around it really there, so that no kernel needs a
/// bounds check. Without padding it is the input itself.
class Patches {
 public:
  explicit Patches(const ops::Window& window, int groups = 1);

  /// Of each patch's first number.
  const std::vector<int32_t>& origins() const { return origins_; }
  /// From there, of each of a patch's numbers in the first group of channels.
  const std::vector<int32_t>& elements() const { return elements_; }

  size_t row_pitch() const { return static_cast<size_t>(padded_.width) * window_.channels; }

  const float* pad(std::span<const float> image, int thread) const;

  /// A zeroed padded image to add to, and then the end of that, which leaves the sum in `image`.
  float* begin_sum(std::span<float> image, int thread) const;
  void end_sum(std::span<float> image, int thread) const;

 private:
  bool is_padded() const { return padded_ != window_.input; }
  size_t padded_size() const { return is_padded() ? padded_.height * row_pitch() : 0; }
  size_t start_of_row(int row) const;

  ops::Window window_;
  Extent padded_;
  std::vector<int32_t> origins_;
  std::vector<int32_t> elements_;
  Scratch<> images_;
  Scratch<> sums_;
};

void transpose(simd::Spaced<const float> from, size_t rows, size_t columns, simd::Spaced<float> to);

}  // namespace raylite::cpu
