#include "base/device/cuda_device.hpp"

#include <cudnn.h>
#include <fmt/format.h>
#include <nccl.h>

#include <fmt/ranges.h>
#include <cstring>
#include <thread>

#include "base/clock.hpp"
#include "base/device/gpu_module.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::cuda {
namespace {

constexpr size_t upload_slot_bytes = 1 << 20;
constexpr int oldest_architecture = 8;

std::string cuda_version(int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); }
std::string library_version(size_t number) {
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}
std::string megabytes(size_t bytes) {
  return with_commas(static_cast<long long>((bytes + 999'999) / 1'000'000)) + " MB";
}

/// Having no device is not the driver's fault, so it is left to the caller.
cudaError_t check_driver() {
  int count = 0;
  int driver = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  cudaDriverGetVersion(&driver);
  if (driver == 0 || result == cudaErrorStubLibrary) throw Error("no NVIDIA driver is installed");
  if (result == cudaErrorInsufficientDriver) {
    throw Error("the NVIDIA driver supports CUDA {}, but raylite was built for {}", cuda_version(driver),
                cuda_version(CUDART_VERSION));
  }
  if (result != cudaErrorNoDevice) check(result, "start CUDA");
  return result;
}

}  // namespace

void check(cudaError_t result, const char* doing) {
  if (result != cudaSuccess) throw Error("cannot {}: {}", doing, cudaGetErrorString(result));
}

Owned<cudaStream_t> make_stream(bool is_urgent) {
  int lowest = 0;
  int highest = 0;
  cudaStream_t stream = nullptr;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "use the GPU");
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_urgent ? highest : lowest), "use the GPU");
  return {stream, cudaStreamDestroy};
}

Owned<cudaEvent_t> make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create a CUDA event");
  return {event, cudaEventDestroy};
}

void order(cudaStream_t leader, cudaStream_t follower, cudaEvent_t through) {
  check(cudaEventRecord(through, leader), "order work on the GPU");
  check(cudaStreamWaitEvent(follower, through, 0), "order work on the GPU");
}

CudaDevice::CudaDevice() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "inspect the GPU");
  name_ = properties.name;
  identity_ =
      fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const uint8_t*>(properties.uuid.bytes), 16), ""));
  if (properties.major < oldest_architecture) {
    throw Error("the {} has compute capability {}.{}, and raylite needs {}.0", name_, properties.major,
                properties.minor, oldest_architecture);
  }
  abort_flag_ = allocate(sizeof(uint32_t), Use::staging);
  for (Slot& slot : uploads_) slot.pinned = allocate(upload_slot_bytes, Use::staging);
}

size_t CudaDevice::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "ask for the GPU's free memory");
  return free;
}

Allocation CudaDevice::allocate(size_t bytes, Use use) {
  const bool is_pinned = use == Use::staging;
  bytes = std::max<size_t>(bytes, 1);
  synchronize();  // Allocating may wait for the device, and CUDA's wait cannot be ended.
  void* memory = nullptr;
  const cudaError_t result =
      is_pinned ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped) : cudaMalloc(&memory, bytes);
  if (result == cudaErrorMemoryAllocation && !is_pinned) {
    cudaGetLastError();
    throw Error(
        "the {} is out of memory: it needs {} more and has {} free; lower train.batch (train.global_batch "
        "keeps the step's size), or use a 16-bit train.precision",
        name_, megabytes(bytes), megabytes(free_bytes()));
  }
  check(result, is_pinned ? "allocate pinned memory" : "allocate GPU memory");
  Allocation allocation(static_cast<std::byte*>(memory), [this, is_pinned](std::byte* owned) {
    try {
      synchronize();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next use of the device reports it.
    }
    is_pinned ? cudaFreeHost(owned) : cudaFree(owned);
  });
  if (is_pinned) {
    std::memset(memory, 0, bytes);
  } else {
    check(cudaMemsetAsync(memory, 0, bytes, stream()), "clear GPU memory");
    synchronize();  // Other streams may use it too.
  }
  return allocation;
}

void CudaDevice::upload(void* to, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += upload_slot_bytes) {
    const size_t piece = std::min(upload_slot_bytes, bytes - done);
    const Slot& slot = uploads_.at(upload_count_++ % uploads_.size());
    wait_for(slot.is_free.get());
    std::memcpy(slot.pinned.get(), static_cast<const std::byte*>(from) + done, piece);
    check(
        cudaMemcpyAsync(static_cast<std::byte*>(to) + done, slot.pinned.get(), piece, cudaMemcpyHostToDevice, stream()),
        "copy to the GPU");
    check(cudaEventRecord(slot.is_free.get(), stream()), "copy to the GPU");
  }
}

void CudaDevice::download(void* to, const void* from, size_t bytes) {
  synchronize();  // A copy to ordinary memory would wait inside CUDA.
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream()), "copy from the GPU");
  synchronize();
}

const std::byte* CudaDevice::prefetch(size_t bytes, const std::function<void(std::byte*)>& fill) {
  // All work that reads the previous slot has been queued by now.
  const Slot& previous = prefetches_.at(prefetch_count_ % prefetches_.size());
  check(cudaEventRecord(previous.is_free.get(), stream()), "prefetch to the GPU");

  Slot& slot = prefetches_.at(++prefetch_count_ % prefetches_.size());
  wait_for(slot.is_free.get());
  if (slot.bytes < bytes || !slot.pinned) {
    slot.pinned = allocate(bytes, Use::staging);
    slot.on_device = allocate(bytes, Use::local);
    slot.bytes = bytes;
  }
  fill(slot.pinned.get());
  check(cudaMemcpyAsync(slot.on_device.get(), slot.pinned.get(), bytes, cudaMemcpyHostToDevice, copy_stream_.get()),
        "prefetch to the GPU");
  order(copy_stream_.get(), stream(), marker_.get());
  return slot.on_device.get();
}

void CudaDevice::synchronize() {
  for (const auto& [collectives, watchdog] : watchdogs_) order(collectives, stream(), marker_.get());
  check(cudaEventRecord(marker_.get(), stream()), "wait for the GPU");
  wait_for(marker_.get());
}

void CudaDevice::wait_for(cudaEvent_t event) const {
  const auto since = Clock::now();
  for (cudaError_t state{}; (state = cudaEventQuery(event)) != cudaSuccess;) {
    if (state != cudaErrorNotReady) check(state, "finish work on the GPU");
    if (Clock::now() - since < 5ms) {
      std::this_thread::yield();
      continue;
    }
    for (const auto& [collectives, watchdog] : std::map(watchdogs_))
      watchdog();  // A copy, since one may remove itself.
    std::this_thread::sleep_for(100us);
  }
}

}  // namespace raylite::cuda

void raylite::raylite_cuda_software(GpuSoftware& software) {
  int driver = 0;
  int nccl = 0;
  cudaDriverGetVersion(&driver);
  ncclGetVersion(&nccl);
  software = {driver == 0 ? "" : cuda::cuda_version(driver), cuda::cuda_version(CUDART_VERSION),
              cuda::library_version(cudnnGetVersion()), cuda::library_version(nccl)};
  cuda::check_driver();
}

raylite::Device* raylite::raylite_cuda_device() {
  cuda::check(cuda::check_driver(), "use the GPU");
  return new cuda::CudaDevice;  // Never freed: at exit, CUDA may have shut down first.
}
