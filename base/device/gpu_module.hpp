#pragma once

#include <string>

#include "base/device/device.hpp"
#include "base/wire/fields.hpp"

/// All that needs CUDA is in one module, loaded on first use, so that one build runs with and without a driver.
/// Each folder declares its own entry points.
namespace raylite {

bool has_gpu_module();

/// Loads the module. If it cannot be, the error names what is missing.
void* gpu_symbol(const char* name);

#define RAYLITE_GPU_FUNCTION(name) reinterpret_cast<decltype(&(name))>(::raylite::gpu_symbol(#name))

struct GpuSoftware {
  std::string driver;  ///< The newest CUDA that the driver supports.
  std::string cuda;
  std::string cudnn;
  std::string nccl;
  std::string problem;  ///< Why they cannot be used, if they cannot.
  RAYLITE_FIELDS(driver, cuda, cudnn, nccl, problem)
};

/// Creates no CUDA context.
GpuSoftware gpu_software();

/// The first GPU that this process can see. In a worker, that is the one assigned to it.
Device& gpu_device();

extern "C" {
[[gnu::visibility("default")]] void raylite_cuda_software(GpuSoftware& software);
[[gnu::visibility("default")]] Device* raylite_cuda_device();
}

}  // namespace raylite
