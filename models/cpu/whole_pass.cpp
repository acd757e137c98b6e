#include "models/cpu/whole_pass.hpp"

#include <algorithm>

#include "models/cpu/matrix.hpp"
#include "models/cpu/patches.hpp"

namespace raylite::cpu::whole_pass {
namespace {

/// Enough to make fetching the kernel cheap.
constexpr size_t block_pixels = 512;

/// The patches of a block of samples, a row for each pixel.
class Unfolded {
 public:
  Unfolded(const ops::Window& window, int most_samples)
      : pixels(window.output.area()),
        patch_size(static_cast<size_t>(window.size.area()) * window.channels),
        image_size_(static_cast<size_t>(window.input.area()) * window.channels),
        channels_(window.channels),
        is_the_image_(window.size == 1 && window.strides == 1),
        block_(is_the_image_ ? most_samples : std::min<size_t>(most_samples, block_pixels / pixels)),
        patches_(is_the_image_ ? 0 : block_ * pixels * patch_size, 1) {
    for (int pixel = 0; pixel < window.output.area(); ++pixel) {
      for_each_cell(window, pixel, [&](int cell, int source) {
        in_image_.push_back(source * window.channels);
        in_patches_.push_back((pixel * window.size.area() + cell) * window.channels);
      });
    }
    ones_.assign(in_image_.size(), 1);
  }

  /// Calls `take(first sample, samples)`, once even if there are none.
  void for_each_block(size_t samples, const auto& take) const {
    for (size_t first = 0; first == 0 || first < samples; first += block_)
      take(first, std::min(block_, samples - first));
  }

  Matrix<const float> unfold(const float* images, size_t first, size_t count) const {
    if (is_the_image_) return {images + first * image_size_, count * pixels, patch_size};
    share_out(count, [&](size_t begin, size_t end, int) {
      for (size_t sample = begin; sample < end; ++sample) {
        std::fill(patches_of(sample), patches_of(sample + 1), 0.0F);
        for (size_t cell = 0; cell < in_image_.size(); ++cell)
          std::copy_n(images + (first + sample) * image_size_ + in_image_[cell], channels_,
                      patches_of(sample) + in_patches_[cell]);
      }
    });
    return {patches_of(0), count * pixels, patch_size};
  }

  /// Has `fill` write the patches, and makes each image the sum of its own.
  void fold(float* images, size_t first, size_t count, const auto& fill) const {
    fill(Matrix<float>{is_the_image_ ? images + first * image_size_ : patches_of(0), count * pixels, patch_size});
    share_out(is_the_image_ ? 0 : count, [&](size_t begin, size_t end, int) {
      for (size_t sample = begin; sample < end; ++sample) {
        float* image = images + (first + sample) * image_size_;
        std::fill_n(image, image_size_, 0.0F);
        simd::add_scaled_rows(ones_, patches_of(sample), in_patches_.data(), image, in_image_.data(), channels_);
      }
    });
  }

  size_t pixels;
  size_t patch_size;

 private:
  float* patches_of(size_t sample) const { return patches_[0].data() + sample * pixels * patch_size; }

  size_t image_size_;
  size_t channels_;
  bool is_the_image_;
  size_t block_;
  Scratch<> patches_;
  std::vector<int32_t> in_image_, in_patches_;  ///< Of each cell that is not padding.
  std::vector<float> ones_;
};

}  // namespace

bool suits(const ops::Window& window, int filters) {
  const int64_t weights = int64_t{window.size.area()} * window.channels * filters;
  return window.output.area() <= 256 && weights >= 2048 * int64_t{window.output.area()} && weights >= 16'384;
}

graph::Launch bind(const ops::Convolve& op, const Bindings& bindings) {
  const size_t filters = op.filters;
  return [=, patches = std::make_shared<const Unfolded>(op.window, bindings.graph.rows), pass = bindings.memory.pass,
          epilogue = bind_epilogue(op.epilogue, bindings), input = bindings.address(op.input),
          kernel = bindings.address(op.kernel), output = bindings.address(op.output)] {
    patches->for_each_block(pass->rows, [&](size_t first, size_t count) {
      const Matrix<float> result{output + first * patches->pixels * filters, count * patches->pixels, filters};
      multiply(patches->unfold(input, first, count), {kernel, patches->patch_size, filters}, result);
      share_out(epilogue.bias != nullptr || epilogue.relu ? result.rows : 0, [&](size_t begin, size_t end, int) {
        simd::activate({result.row(begin), result.row(end)}, filters, epilogue, result.row(begin));
      });
    });
  };
}

graph::Launch bind(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const size_t filters = op.filters;
  return [=, patches = std::make_shared<const Unfolded>(op.window, bindings.graph.rows), pass = bindings.memory.pass,
          input = bindings.address(op.input), weights = bindings.address(op.kernel),
          output_gradient = bindings.address(op.output_gradient), input_gradient = bindings.address(op.input_gradient),
          kernel_gradient = bindings.address(op.kernel_gradient)] {
    const Matrix<const float> kernel{weights, patches->patch_size, filters};
    patches->for_each_block(pass->rows, [&](size_t first, size_t count) {
      const Matrix<const float> gradient{output_gradient + first * patches->pixels * filters, count * patches->pixels,
                                         filters};
      if (kernel_gradient != nullptr)
        multiply(patches->unfold(input, first, count).turned(), gradient, {kernel_gradient, kernel.rows, filters},
                 first > 0);
      if (input_gradient != nullptr)
        patches->fold(input_gradient, first, count,
                      [&](const Matrix<float>& result) { multiply(gradient, kernel.turned(), result); });
    });
  };
}

}  // namespace raylite::cpu::whole_pass
