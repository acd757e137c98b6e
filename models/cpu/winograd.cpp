#include "models/cpu/winograd.hpp"

#include <algorithm>

#include "models/cpu/patches.hpp"

namespace raylite::cpu {
namespace {

constexpr int tile_side = 4;
constexpr size_t positions = 36;
/// Transformed and multiplied together: enough to reuse the kernel, few enough to stay in cache.
constexpr int tiles_per_block = 12;

/// A stride of a power of two would put all 36 rows in one set of the cache.
size_t staggered(size_t count) { return (count + 15) / 16 * 16 | 16; }

int tiles_along(int length) { return (length + tile_side - 1) / tile_side; }

}  // namespace

bool Winograd::suits(const ops::Window& window, int filters) {
  return window.size == 3 && window.strides == 1 && std::min(window.channels, filters) >= 8 &&
         tiles_along(window.output.height) * tiles_along(window.output.width) >= 3;
}

Winograd::Winograd(const ops::Window& window, int filters)
    : window_(window),
      channels_(window.channels),
      filters_(filters),
      tiles_across_(tiles_along(window.output.width)),
      tiles_(tiles_across_ * tiles_along(window.output.height)),
      kernel_stride_(staggered(channels_ * filters_)),
      input_stride_(staggered(tiles_per_block * channels_)),
      product_stride_(staggered(tiles_per_block * filters_)),
      input_rows_(multiples(tiles_per_block, window.channels)),
      input_columns_(multiples(channels_, 1)),
      product_rows_(multiples(tiles_per_block, filters)),
      kernel_(positions * kernel_stride_, 1),
      zeros_(channels_, 1),
      inputs_(positions * input_stride_),
      products_(positions * product_stride_),
      discarded_(filters_) {}

void Winograd::set_kernel(const float* kernel) {
  simd::winograd_kernel(kernel, channels_ * filters_, kernel_[0].data(), kernel_stride_);
}

/// The addresses of a tile's pixels, or `outside` for those beyond the image.
template <class T, size_t Side>
std::array<T*, Side * Side> Winograd::square(T* image, Extent size, size_t channels, int tile, Extent shift,
                                             T* outside) const {
  const int top = tile / tiles_across_ * tile_side - shift.height;
  const int left = tile % tiles_across_ * tile_side - shift.width;
  std::array<T*, Side * Side> pixels;
  auto next = pixels.begin();
  for (int y = top; y < top + static_cast<int>(Side); ++y) {
    for (int x = left; x < left + static_cast<int>(Side); ++x) {
      *next++ = size.contains(y, x) ? image + (y * size.width + x) * channels : outside;
    }
  }
  return pixels;
}

void Winograd::convolve(const float* image, simd::Epilogue epilogue, float* output, int thread) const {
  float* inputs = inputs_[thread].data();
  float* products = products_[thread].data();
  for (int first = 0; first < tiles_; first += tiles_per_block) {
    const int count = std::min(tiles_per_block, tiles_ - first);
    for (int tile = 0; tile < count; ++tile) {
      const auto patch =
          square<const float, 6>(image, window_.input, channels_, first + tile, window_.padding, zeros_[0].data());
      simd::winograd_input(patch, channels_, inputs + input_rows_[tile], input_stride_);
    }
    for (size_t position = 0; position < positions; ++position) {
      simd::multiply({inputs + position * input_stride_, std::span(input_rows_).first(count), input_columns_,
                      &kernel_[0][position * kernel_stride_], filters_, filters_, products + position * product_stride_,
                      product_rows_});
    }
    for (int tile = 0; tile < count; ++tile) {
      const auto pixels =
          square<float, 4>(output, window_.output, filters_, first + tile, 0, discarded_[thread].data());
      simd::winograd_output(products + product_rows_[tile], product_stride_, filters_, epilogue, pixels);
    }
  }
}

}  // namespace raylite::cpu
