#pragma once

#include <vector>

#include "models/cpu/simd.hpp"
#include "models/cpu/threads.hpp"
#include "models/ops.hpp"

namespace raylite::cpu {

/// A 3×3 convolution in a quarter of the multiplications, one image at a time.
class Winograd {
 public:
  /// With few channels the transforms cost more than they save.
  static bool suits(const ops::Window& window, int filters);

  Winograd(const ops::Window& window, int filters);

  void set_kernel(const float* kernel);
  void convolve(const float* image, simd::Epilogue epilogue, float* output, int thread) const;

 private:
  template <class T, size_t Side>
  std::array<T*, Side * Side> square(T* image, Extent size, size_t channels, int tile, Extent shift, T* outside) const;

  ops::Window window_;
  size_t channels_;
  size_t filters_;
  int tiles_across_;
  int tiles_;
  size_t kernel_stride_;
  size_t input_stride_;
  size_t product_stride_;
  std::vector<int32_t> input_rows_;
  std::vector<int32_t> input_columns_;
  std::vector<int32_t> product_rows_;
  Scratch<> kernel_;
  Scratch<> zeros_;
  Scratch<> inputs_;
  Scratch<> products_;
  Scratch<> discarded_;
};

}  // namespace raylite::cpu
