#include "base/device/gpu_module.hpp"

#include <dlfcn.h>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace raylite {
namespace {

std::optional<fs::path> module_path() {
  if (const auto chosen = environment_variable("RAYLITE_GPU_MODULE")) return *chosen;
  return find_installed_file("raylite-cuda.so");
}

void* load_module() {
  const auto path = module_path();
  if (!path) throw Error("this build of raylite was made without CUDA");
  void* module = dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw Error("cannot load CUDA, cuDNN and NCCL: {}", dlerror());
  return module;
}

}  // namespace

bool has_gpu_module() { return module_path().has_value(); }

void* gpu_symbol(const char* name) {
  static void* const module = load_module();
  void* symbol = dlsym(module, name);
  if (symbol == nullptr) throw Error("the GPU module is from another version of raylite: {}", dlerror());
  return symbol;
}

GpuSoftware gpu_software() {
  GpuSoftware software;
  try {
    RAYLITE_GPU_FUNCTION(raylite_cuda_software)(software);
  } catch (const Error& error) {
    software.problem = error.what();
  }
  return software;
}

Device& gpu_device() {
  static Device* const device = RAYLITE_GPU_FUNCTION(raylite_cuda_device)();
  return *device;
}

}  // namespace raylite
