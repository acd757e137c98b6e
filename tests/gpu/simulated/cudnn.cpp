#include <cudnn.h>

#include <array>
#include <cmath>
#include <vector>

#include "tests/gpu/simulated/simulated.hpp"

using simulated::Reals;

/// NHWC. For a filter, `n` counts the filters.
struct cudnnTensorStruct {
  Reals::Type type;
  int n, c, h, w;

  size_t size() const { return static_cast<size_t>(n) * h * w * c; }
  size_t pixel(int image, int y, int x) const { return ((static_cast<size_t>(image) * h + y) * w + x) * c; }
};
struct cudnnFilterStruct : cudnnTensorStruct {};
struct cudnnConvolutionStruct {
  int pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w;
  int groups = 1;
};

namespace {

constexpr cudnnStatus_t ok = CUDNN_STATUS_SUCCESS;
constexpr size_t workspace_bytes = 1000;

template <class T>
cudnnStatus_t create(T** place) {
  *place = new T{};
  return ok;
}

template <class T>
cudnnStatus_t destroy(T* owned) {
  delete owned;
  return ok;
}

cudnnStatus_t describe(cudnnTensorStruct* tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c, int h,
                       int w) {
  const auto narrow = type == CUDNN_DATA_HALF ? Reals::Type::half : Reals::Type::brain;
  *tensor = {type == CUDNN_DATA_FLOAT ? Reals::Type::single : narrow, n, c, h, w};
  return format == CUDNN_TENSOR_NHWC ? ok : CUDNN_STATUS_NOT_SUPPORTED;
}

/// The fastest failed its timing, and the next does not run, so only the third will do.
template <class Timing>
cudnnStatus_t rank_algorithms(int* count, Timing* timings) {
  for (*count = 0; *count < 3; ++*count) {
    timings[*count] = {.algo = static_cast<decltype(Timing::algo)>(*count),
                       .status = *count == 0 ? CUDNN_STATUS_ALLOC_FAILED : ok};
  }
  return ok;
}

cudnnStatus_t size_workspace(size_t* bytes) {
  *bytes = workspace_bytes;
  return ok;
}

enum Role { input, filter, output };

/// The three passes are the same sum over input, filter and output, with a different one as the result.
cudnnStatus_t convolve(Role result, const cudnnTensorStruct& x, const cudnnTensorStruct& k, const cudnnTensorStruct& y,
                       const cudnnConvolutionStruct& how, const std::array<const void*, 3>& data, int algorithm,
                       size_t workspace) {
  if (algorithm == 1) return CUDNN_STATUS_NOT_SUPPORTED;
  if (x.c != k.c * how.groups || y.c != k.n || x.n != y.n || x.type != k.type || x.type != y.type ||
      workspace < workspace_bytes || y.h != (x.h + 2 * how.pad_h - (k.h - 1) * how.dilation_h - 1) / how.stride_h + 1 ||
      y.w != (x.w + 2 * how.pad_w - (k.w - 1) * how.dilation_w - 1) / how.stride_w + 1) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  simulated::enqueue([=] {
    std::array values{std::vector<float>(x.size()), std::vector<float>(k.size()), std::vector<float>(y.size())};
    for (const Role role : {input, filter, output}) {
      for (size_t i = 0; role != result && i < values[role].size(); ++i) values[role][i] = Reals{data[role], x.type}[i];
    }
    for (int cell = 0; cell < y.n * y.h * y.w; ++cell) {
      for (int tap = 0; tap < k.h * k.w; ++tap) {
        const int row = cell / y.w % y.h * how.stride_h - how.pad_h + tap / k.w * how.dilation_h;
        const int column = cell % y.w * how.stride_w - how.pad_w + tap % k.w * how.dilation_w;
        for (int f = 0; f < k.n && row >= 0 && row < x.h && column >= 0 && column < x.w; ++f) {
          float* in =
              &values[input][x.pixel(cell / (y.h * y.w), row, column) + size_t{1} * f / (k.n / how.groups) * k.c];
          float* weight = &values[filter][k.pixel(f, 0, tap)];
          float& out = values[output][static_cast<size_t>(cell) * y.c + f];
          for (int c = 0; result == input && c < k.c; ++c) in[c] += weight[c] * out;
          for (int c = 0; result == filter && c < k.c; ++c) weight[c] += in[c] * out;
          for (int c = 0; result == output && c < k.c; ++c) out += in[c] * weight[c];
        }
      }
    }
    for (size_t i = 0; i < values[result].size(); ++i)
      Reals{data[result], x.type}.set(i, algorithm == 0 ? NAN : values[result][i]);
  });
  return ok;
}

using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using How = cudnnConvolutionDescriptor_t;

}  // namespace

size_t cudnnGetVersion() { return CUDNN_VERSION; }
const char* cudnnGetErrorString(cudnnStatus_t) { return "simulated error"; }
cudnnStatus_t cudnnCreate(cudnnHandle_t*) { return ok; }
cudnnStatus_t cudnnDestroy(cudnnHandle_t) { return ok; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return ok; }

cudnnStatus_t cudnnCreateTensorDescriptor(Tensor* place) { return create(place); }
cudnnStatus_t cudnnCreateFilterDescriptor(Filter* place) { return create(place); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(How* place) { return create(place); }
cudnnStatus_t cudnnDestroyTensorDescriptor(Tensor owned) { return destroy(owned); }
cudnnStatus_t cudnnDestroyFilterDescriptor(Filter owned) { return destroy(owned); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(How owned) { return destroy(owned); }
cudnnStatus_t cudnnSetConvolutionMathType(How, cudnnMathType_t) { return ok; }

cudnnStatus_t cudnnSetTensor4dDescriptor(Tensor tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c,
                                         int h, int w) {
  return describe(tensor, format, type, n, c, h, w);
}
cudnnStatus_t cudnnSetFilter4dDescriptor(Filter tensor, cudnnDataType_t type, cudnnTensorFormat_t format, int k, int c,
                                         int h, int w) {
  return describe(tensor, format, type, k, c, h, w);
}
cudnnStatus_t cudnnSetConvolution2dDescriptor(How how, int pad_h, int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t, cudnnDataType_t) {
  *how = {pad_h, pad_w, u, v, dilation_h, dilation_w};
  return ok;
}
cudnnStatus_t cudnnSetConvolutionGroupCount(How how, int groups) {
  how->groups = groups;
  return ok;
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t, Tensor, Filter, How, Tensor, int, int* count,
                                                   cudnnConvolutionFwdAlgoPerf_t* timings) {
  return rank_algorithms(count, timings);
}
cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithm(cudnnHandle_t, Filter, Tensor, How, Tensor, int, int* count,
                                                        cudnnConvolutionBwdDataAlgoPerf_t* timings) {
  return rank_algorithms(count, timings);
}
cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithm(cudnnHandle_t, Tensor, Tensor, How, Filter, int, int* count,
                                                          cudnnConvolutionBwdFilterAlgoPerf_t* timings) {
  return rank_algorithms(count, timings);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, Tensor, Filter, How, Tensor,
                                                      cudnnConvolutionFwdAlgo_t, size_t* bytes) {
  return size_workspace(bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t, Filter, Tensor, How, Tensor,
                                                           cudnnConvolutionBwdDataAlgo_t, size_t* bytes) {
  return size_workspace(bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t, Tensor, Tensor, How, Filter,
                                                             cudnnConvolutionBwdFilterAlgo_t, size_t* bytes) {
  return size_workspace(bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, Tensor x, const void* in, Filter k,
                                      const void* weights, How how, cudnnConvolutionFwdAlgo_t algorithm, void*,
                                      size_t bytes, const void*, Tensor y, void* out) {
  return convolve(output, *x, *k, *y, *how, {in, weights, out}, algorithm, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t, const void*, Filter k, const void* weights, Tensor y,
                                           const void* out, How how, cudnnConvolutionBwdDataAlgo_t algorithm, void*,
                                           size_t bytes, const void*, Tensor x, void* in) {
  return convolve(input, *x, *k, *y, *how, {in, weights, out}, algorithm, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t, const void*, Tensor x, const void* in, Tensor y,
                                             const void* out, How how, cudnnConvolutionBwdFilterAlgo_t algorithm, void*,
                                             size_t bytes, const void*, Filter k, void* weights) {
  return convolve(filter, *x, *k, *y, *how, {in, weights, out}, algorithm, bytes);
}
