#pragma once

#include <cublasLt.h>

#include <map>

#include "base/device/cuda_device.hpp"
#include "models/backend.hpp"
#include "models/cuda/descriptors.hpp"
#include "models/cuda/kernels.hpp"

namespace raylite::cuda {

// cuDNN and cuBLAS take their factors by address.
inline constexpr float one = 1;
inline constexpr float zero = 0;

using graph::Bindings;
using graph::Launch;
using Launches = std::vector<Launch>;

void check(cublasStatus_t result, const char* doing);

/// What one replica's ops share. It owns all their memory, and must outlive their launches.
class Context {
 public:
  Context(CudaDevice& device, const graph::Arithmetic& arithmetic);

  CudaDevice& device() const { return device_; }
  cudaStream_t stream() const { return device_.stream(); }
  cudnnHandle_t cudnn() const { return cudnn_.get(); }
  cublasLtHandle_t cublas() const { return cublas_.get(); }
  const graph::Arithmetic& arithmetic() const { return arithmetic_; }

  /// Calls `function` with a zero of the activations' type.
  auto with_real(const auto& function) const {
    if (arithmetic_.precision == ElementType::float16) return function(__half());
    if (arithmetic_.precision == ElementType::bfloat16) return function(__nv_bfloat16());
    return function(0.0F);
  }

  template <class T = std::byte>
  T* allocate(size_t count) {
    return reinterpret_cast<T*>(
        allocations_.emplace_back(device_.allocate(count * sizeof(T), Device::Use::local)).get());
  }

  /// Room for weights as a library wants them. The forward op fills it, and its gradient finds it by the same call.
  void* working_copy(const float* weights, size_t count);

  /// Ops run one at a time, so they share one workspace. Read its address when launching, since it moves as it grows.
  void reserve_workspace(size_t bytes);
  void* workspace() const { return workspace_.get(); }

  template <class Kernel>
  Launch bind(size_t count, const Kernel& kernel) const {
    launch(stream(), 0, kernel);  // Loading it on first use could wait for ever behind a collective.
    return [=, stream = stream()] { launch(stream, count, kernel); };
  }

  /// Captures what `launches` queues, without running it, and returns what replays it as one CUDA graph.
  Launch record(const Launch& launches) const;

  /// Converts weights to the activations' type, and with more than one column transposes them.
  Launch bind_conversion(const float* weights, size_t rows, size_t columns, void* copy) const;

  /// Calls `bind_kernel` with the widest pack of activations that divides the channels.
  Launches with_packs(int channels, const auto& bind_kernel) const {
    return {with_real([&]<class Real>(Real) {
      return channels % wide == 0 ? bind_kernel(Pack<Real, wide>{}) : bind_kernel(Pack<Real, 1>{});
    })};
  }

  /// Appends what sums a matrix's rows in a fixed order, folding it to fewer rows until one is left.
  void sum_rows(const float* matrix, uint32_t rows, uint32_t columns, float* total, bool accumulates,
                Launches& launches);

 private:
  CudaDevice& device_;
  graph::Arithmetic arithmetic_;
  Owned<cudnnHandle_t> cudnn_;
  Owned<cublasLtHandle_t> cublas_;
  std::vector<Allocation> allocations_;
  std::map<const float*, void*> working_copies_;
  Allocation workspace_;
  size_t workspace_bytes_ = 0;
};

/// Of a value in the arena, over all rows.
inline size_t count_of(const Bindings& bindings, ops::ValueId id) {
  return bindings[id].elements * bindings.graph.rows;
}

inline uint32_t narrow(size_t count) { return static_cast<uint32_t>(count); }
inline uint32_t divide_up(uint32_t count, uint32_t by) { return (count + by - 1) / by; }

/// How many partial sums of each channel are enough to fill the largest GPU.
inline uint32_t partial_sums(size_t count, uint32_t channels) {
  return std::min(divide_up(narrow(count) / channels, 2), divide_up(1 << 18, channels));
}

inline Epilogue bind_epilogue(const ops::Epilogue& epilogue, const Bindings& bindings) {
  return {bindings.address(epilogue.bias), epilogue.relu};
}

// elementwise.cpp
Launches bind(const ops::LoadSamples& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Activate& op, const Bindings& bindings, Context& context);
Launches bind(const ops::ActivateGradient& op, const Bindings& bindings, Context& context);
Launches bind(const ops::ApplyCurve& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Combine& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Paste& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Drop& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Score& op, const Bindings& bindings, Context& context);

// pooling.cpp
Launches bind(const ops::MaxPool& op, const Bindings& bindings, Context& context);
Launches bind(const ops::MaxPoolGradient& op, const Bindings& bindings, Context& context);
Launches bind(const ops::AveragePool& op, const Bindings& bindings, Context& context);
Launches bind(const ops::SumPixels& op, const Bindings& bindings, Context& context);

// batch_norm.cpp
Launches bind(const ops::SumChannels& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Calibrate& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Normalize& op, const Bindings& bindings, Context& context);
Launches bind(const ops::CalibrateGradient& op, const Bindings& bindings, Context& context);
Launches bind(const ops::NormalizeGradient& op, const Bindings& bindings, Context& context);

// embedding.cpp
Launches bind(const ops::Embed& op, const Bindings& bindings, Context& context);
Launches bind(const ops::EmbedGradient& op, const Bindings& bindings, Context& context);
Launches bind(const ops::ClearRows& op, const Bindings& bindings, Context& context);
Launches bind(const ops::PlaceRows& op, const Bindings& bindings, Context& context);

// update.cpp
Launches bind(const ops::Regularize& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Drain& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Convert& op, const Bindings& bindings, Context& context);
Launches bind(const ops::BeginUpdate& op, const Bindings& bindings, Context& context);
Launches bind(const ops::ClipNorm& op, const Bindings& bindings, Context& context);
Launches bind(const ops::Optimize& op, const Bindings& bindings, Context& context);
Launches bind(const ops::OptimizeRows& op, const Bindings& bindings, Context& context);
Launches bind(const ops::MoveAverage& op, const Bindings& bindings, Context& context);

// convolution.cpp
Launches bind(const ops::Convolve& op, const Bindings& bindings, Context& context);
Launches bind(const ops::ConvolveGradient& op, const Bindings& bindings, Context& context);

// dense.cpp
Launches bind(const ops::Multiply& op, const Bindings& bindings, Context& context);
Launches bind(const ops::MultiplyGradient& op, const Bindings& bindings, Context& context);

}  // namespace raylite::cuda
