#include "models/cuda/context.hpp"

#include "base/error.hpp"

namespace raylite::cuda {

void check(cublasStatus_t result, const char* doing) {
  if (result != CUBLAS_STATUS_SUCCESS) throw Error("cuBLASLt cannot {}: {}", doing, cublasLtGetStatusString(result));
}

Context::Context(CudaDevice& device, const graph::Arithmetic& arithmetic) : device_(device), arithmetic_(arithmetic) {
  cudnnHandle_t cudnn = nullptr;
  check(cudnnCreate(&cudnn), "start");
  cudnn_ = {cudnn, cudnnDestroy};
  check(cudnnSetStream(cudnn, stream()), "start");
  cublasLtHandle_t cublas = nullptr;
  check(cublasLtCreate(&cublas), "start");
  cublas_ = {cublas, cublasLtDestroy};
  reserve_workspace(1);
}

void* Context::working_copy(const float* weights, size_t count) {
  void*& copy = working_copies_[weights];
  if (copy == nullptr) copy = allocate(count * size_of(arithmetic_.precision));
  return copy;
}

void Context::reserve_workspace(size_t bytes) {
  if (bytes <= workspace_bytes_) return;
  workspace_ = device_.allocate(bytes, Device::Use::local);
  workspace_bytes_ = bytes;
}

Launch Context::record(const Launch& launches) const {
  device_.synchronize();  // Instantiating may wait for the device, and CUDA's wait cannot be ended.
  // The default mode would also forbid what NCCL's threads are doing.
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "capture a CUDA graph");
  cudaGraph_t graph = nullptr;
  try {
    launches();
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream(), &graph), "capture a CUDA graph");
  const Owned<cudaGraph_t> owner(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0), "instantiate a CUDA graph");
  return [recording = Owned<cudaGraphExec_t>(executable, cudaGraphExecDestroy), stream = stream()] {
    check(cudaGraphLaunch(recording.get(), stream), "launch a CUDA graph");
  };
}

Launch Context::bind_conversion(const float* weights, size_t rows, size_t columns, void* copy) const {
  return with_real([&]<class Real>(Real) {
    return bind(rows * columns, Convert<float, Real>{static_cast<uint32_t>(rows), static_cast<uint32_t>(columns),
                                                     weights, static_cast<Real*>(copy)});
  });
}

void Context::sum_rows(const float* matrix, uint32_t rows, uint32_t columns, float* total, bool accumulates,
                       Launches& launches) {
  constexpr uint32_t terms_per_thread = 128;
  const uint32_t fewer = divide_up(rows, terms_per_thread);
  float* sums = fewer == 1 ? total : allocate<float>(size_t{fewer} * columns);
  launches.push_back(
      bind(size_t{fewer} * columns, Fold{rows * columns, fewer * columns, matrix, sums, fewer == 1 && accumulates}));
  if (fewer > 1) sum_rows(sums, fewer, columns, total, accumulates, launches);
}

}  // namespace raylite::cuda
