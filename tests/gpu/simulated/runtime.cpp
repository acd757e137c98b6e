#include <cuda_runtime_api.h>

#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "models/cuda/all_kernels.hpp"
#include "tests/gpu/simulated/simulated.hpp"

struct CUstream_st {};
struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

CUgraph_st* capture = nullptr;
std::map<void*, size_t> allocations;

size_t total_bytes() { return simulated::setting("SIMULATED_GPU_MB", 4000) * 1'000'000; }

size_t free_bytes() {
  size_t free = total_bytes();
  for (const auto& [memory, bytes] : allocations) free -= bytes;
  return free;
}

std::string visible_gpu() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr ? "GPU-0" : visible;
}

cudaError_t outside_capture() { return capture == nullptr ? cudaSuccess : cudaErrorStreamCaptureUnsupported; }

template <class T>
cudaError_t give(T* place, std::type_identity_t<T> value) {
  *place = value;
  return cudaSuccess;
}

}  // namespace

void simulated::enqueue(std::function<void()> work) {
  capture == nullptr ? work() : capture->work.push_back(std::move(work));
}

namespace raylite::cuda {

template <class Kernel>
void launch(cudaStream_t, size_t count, const Kernel& kernel) {
  simulated::enqueue([=] {
    for (size_t index = count; index-- > 0;) kernel(index);  // Backwards, since no kernel may rely on an order.
  });
}

#include "models/cuda/instances.inl"

}  // namespace raylite::cuda

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "simulated error";
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return visible_gpu().empty() ? cudaErrorNoDevice : give(count, 1); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  std::string("Simulated GPU").copy(properties->name, sizeof properties->name);
  visible_gpu().copy(properties->uuid.bytes, sizeof properties->uuid.bytes);
  return give(&properties->major, 9);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = total_bytes();
  return give(free, free_bytes());
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0xFF, bytes);  // NaNs, until it is written.
  return outside_capture();
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (bytes > free_bytes()) return cudaErrorMemoryAllocation;
  const cudaError_t result = cudaHostAlloc(memory, bytes, 0);
  allocations[*memory] = bytes;
  return result;
}

cudaError_t cudaFreeHost(void* memory) {
  std::free(memory);
  return outside_capture();
}

cudaError_t cudaFree(void* memory) {
  allocations.erase(memory);
  return cudaFreeHost(memory);
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t) {
  simulated::enqueue([=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
  simulated::enqueue([=] { std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to)); });
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int*, int*) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) { return give(stream, new CUstream_st); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return outside_capture(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return outside_capture(); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return outside_capture(); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return outside_capture(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return outside_capture(); }
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t, cudaEvent_t) { return give(ms, 1); }

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return give(&capture, new CUgraph_st); }
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  return give(graph, std::exchange(capture, nullptr));
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return give(executable, new CUgraphExec_st{*graph});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  for (const auto& work : executable->work) work();
  return outside_capture();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
