#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <functional>
#include <map>

#include "base/device/device.hpp"

namespace raylite::cuda {

/// Throws unless `result` is success.
void check(cudaError_t result, const char* doing);

/// Owns one of the handles of CUDA's libraries.
template <class Pointer>
using Owned = std::shared_ptr<std::remove_pointer_t<Pointer>>;

Owned<cudaStream_t> make_stream(bool is_urgent = false);
Owned<cudaEvent_t> make_event(unsigned flags = cudaEventDisableTiming);

/// Makes what is queued on `follower` from now on wait for what is queued on `leader` so far. The host does not wait.
void order(cudaStream_t leader, cudaStream_t follower, cudaEvent_t through);

/// A GPU, with one stream for all computing. Use it from one thread at a time.
class CudaDevice final : public Device {
 public:
  CudaDevice();

  std::string name() const override { return name_; }
  bool is_host() const override { return false; }
  std::string identity() const override { return identity_; }
  size_t free_bytes() const override;

  Allocation allocate(size_t bytes, Use use) override;
  void upload(void* to, const void* from, size_t bytes) override;
  void download(void* to, const void* from, size_t bytes) override;
  const std::byte* prefetch(size_t bytes, const std::function<void(std::byte*)>& fill) override;

  cudaStream_t stream() const { return stream_.get(); }

  /// Waits for all queued work, collectives included.
  void synchronize();

  /// CUDA's own waits last for ever behind a collective whose peer has died, so ours poll, and call this meanwhile.
  /// It ends the wait by throwing.
  void watch(cudaStream_t collectives, std::function<void()> watchdog) {
    watchdogs_[collectives] = std::move(watchdog);
  }
  void unwatch(cudaStream_t collectives) { watchdogs_.erase(collectives); }
  void wait_for(cudaEvent_t event) const;

  /// While this is not 0, queued updates do nothing. It is in pinned memory, so setting it overtakes the queue.
  volatile uint32_t* abort_flag() const { return reinterpret_cast<uint32_t*>(abort_flag_.get()); }

 private:
  struct Slot {
    Allocation pinned;
    Allocation on_device;
    size_t bytes = 0;
    Owned<cudaEvent_t> is_free = make_event();
  };

  std::string name_;
  std::string identity_;
  Owned<cudaStream_t> stream_ = make_stream();
  Owned<cudaStream_t> copy_stream_ = make_stream();
  Owned<cudaEvent_t> marker_ = make_event();
  std::map<cudaStream_t, std::function<void()>> watchdogs_;
  Allocation abort_flag_;
  /// Their number also bounds how far the host runs ahead, which keeps CUDA's queue from filling and blocking it.
  std::array<Slot, 16> uploads_;
  size_t upload_count_ = 0;
  std::array<Slot, 3> prefetches_;
  size_t prefetch_count_ = 0;
};

}  // namespace raylite::cuda
