#include <stdexcept>
#include <string>

#include "models/cuda/all_kernels.hpp"

namespace raylite::cuda {
namespace {

constexpr uint32_t block_threads = 256;

template <class Kernel>
__global__ void __launch_bounds__(block_threads) run(const uint32_t count, const Kernel kernel) {
  const uint32_t index = blockIdx.x * block_threads + threadIdx.x;
  if (index < count) kernel(index);
}

}  // namespace

template <class Kernel>
void launch(cudaStream_t stream, size_t count, const Kernel& kernel) {
  if (count == 0) {
    cudaFuncAttributes ignored{};
    cudaFuncGetAttributes(&ignored, run<Kernel>);
    return;
  }
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<uint32_t>((count + block_threads - 1) / block_threads);
  config.blockDim = block_threads;
  config.stream = stream;
  // Unlike <<<>>>, this returns its own error, not one that a library left behind.
  if (const cudaError_t result = cudaLaunchKernelEx(&config, run<Kernel>, static_cast<uint32_t>(count), kernel);
      result != cudaSuccess) {
    throw std::runtime_error(std::string("cannot launch a kernel: ") + cudaGetErrorString(result));
  }
}

#include "models/cuda/instances.inl"

}  // namespace raylite::cuda
