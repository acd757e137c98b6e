#pragma once

#include <cudnn.h>

#include "base/device/cuda_device.hpp"
#include "models/ops.hpp"

namespace raylite::cuda {

void check(cudnnStatus_t result, const char* doing);

/// A convolution as cuDNN describes it. Making one needs no GPU.
struct ConvolutionDescriptors {
  ConvolutionDescriptors(const ops::Window& window, int filters, int groups, int rows, ElementType precision);

  /// cuDNN pads both sides alike, where Keras may put one more cell below or to the right. Then the input must first
  /// be copied to a canvas of this size.
  Extent canvas;

  Owned<cudnnTensorDescriptor_t> input;
  Owned<cudnnFilterDescriptor_t> filter;  ///< [filter][row][column][channel]: the transpose of Keras's kernel.
  Owned<cudnnConvolutionDescriptor_t> convolution;
  Owned<cudnnTensorDescriptor_t> output;
};

}  // namespace raylite::cuda
