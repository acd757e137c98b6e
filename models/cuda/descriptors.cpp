#include "models/cuda/descriptors.hpp"

#include "base/error.hpp"

namespace raylite::cuda {
namespace {

constexpr const char* describing = "describe a convolution";

template <class Pointer>
Owned<Pointer> create(cudnnStatus_t (*make)(Pointer*), cudnnStatus_t (*destroy)(Pointer)) {
  Pointer descriptor = nullptr;
  check(make(&descriptor), describing);
  return {descriptor, destroy};
}

Owned<cudnnTensorDescriptor_t> describe_images(cudnnDataType_t type, int rows, Extent size, int channels) {
  auto images = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensor4dDescriptor(images.get(), CUDNN_TENSOR_NHWC, type, rows, channels, size.height, size.width),
        describing);
  return images;
}

cudnnDataType_t cudnn_type(ElementType precision) {
  if (precision == ElementType::float16) return CUDNN_DATA_HALF;
  return precision == ElementType::bfloat16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

}  // namespace

void check(cudnnStatus_t result, const char* doing) {
  if (result != CUDNN_STATUS_SUCCESS) throw Error("cuDNN cannot {}: {}", doing, cudnnGetErrorString(result));
}

ConvolutionDescriptors::ConvolutionDescriptors(const ops::Window& window, int filters, int groups, int rows,
                                               ElementType precision)
    : canvas(std::max(window.input.height, window.padded().height - 2 * window.padding.height),
             std::max(window.input.width, window.padded().width - 2 * window.padding.width)),
      input(describe_images(cudnn_type(precision), rows, canvas, window.channels)),
      filter(create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor)),
      convolution(create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor)),
      output(describe_images(cudnn_type(precision), rows, window.output, filters)) {
  check(cudnnSetFilter4dDescriptor(filter.get(), cudnn_type(precision), CUDNN_TENSOR_NHWC, filters,
                                   window.channels / groups, window.size.height, window.size.width),
        describing);
  check(cudnnSetConvolution2dDescriptor(convolution.get(), window.padding.height, window.padding.width,
                                        window.strides.height, window.strides.width, window.dilation.height,
                                        window.dilation.width, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
        describing);
  check(cudnnSetConvolutionGroupCount(convolution.get(), groups), describing);
}

}  // namespace raylite::cuda
