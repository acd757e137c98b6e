#pragma once

#include <memory>

#include "models/backend.hpp"
#include "models/cpu/simd.hpp"
#include "models/cpu/threads.hpp"

namespace raylite::cpu {

using graph::Bindings;

/// One sample of a pass, and the thread that has it.
struct Row {
  size_t index;
  int thread;
};

/// Finds a sample's part of a value.
template <class T = float>
class Rows {
 public:
  Rows(const Bindings& bindings, ops::ValueId id) : first_(bindings.address<T>(id)) {
    if (id == ops::none) return;
    elements_ = bindings[id].elements;
    (bindings[id].scratch_rows > 0 ? thread_stride_ : row_stride_) = bindings[id].row_bytes() / sizeof(T);
  }

  explicit operator bool() const { return first_ != nullptr; }
  /// Empty, with a null address, for an absent value.
  std::span<T> operator[](Row row) const {
    return {first_ + row.index * row_stride_ + row.thread * thread_stride_, elements_};
  }

 private:
  T* first_;
  size_t elements_ = 0;
  size_t row_stride_ = 0;
  size_t thread_stride_ = 0;
};

/// An op that takes one sample at a time. A sample goes through a run of these while it is still in cache.
struct RowKernel {
  std::function<void(Row)> run;
  graph::Launch before;  ///< These two run once a pass, if set.
  graph::Launch after;
  /// If set, `run` may leave work for this, which follows a thread's last sample.
  std::function<void(int thread)> finish;
};

/// Runs each part of one after that of the other. Either may be empty.
RowKernel chain(RowKernel first, RowKernel second);

inline simd::Epilogue bind_epilogue(const ops::Epilogue& epilogue, const Bindings& bindings) {
  return {bindings.address(epilogue.bias), epilogue.relu, epilogue.ceiling};
}

// pointwise.cpp
RowKernel bind(const ops::LoadSamples& op, const Bindings& bindings);
RowKernel bind(const ops::Activate& op, const Bindings& bindings);
RowKernel bind(const ops::ActivateGradient& op, const Bindings& bindings);
RowKernel bind(const ops::Drop& op, const Bindings& bindings);
RowKernel bind(const ops::ApplyCurve& op, const Bindings& bindings);
RowKernel bind(const ops::Combine& op, const Bindings& bindings);
RowKernel bind(const ops::Paste& op, const Bindings& bindings);

// batch_norm.cpp
RowKernel bind(const ops::SumPixels& op, const Bindings& bindings);
RowKernel bind(const ops::SumChannels& op, const Bindings& bindings);
RowKernel bind(const ops::Normalize& op, const Bindings& bindings);
RowKernel bind(const ops::NormalizeGradient& op, const Bindings& bindings);
graph::Launch bind(const ops::Calibrate& op, const Bindings& bindings);
graph::Launch bind(const ops::CalibrateGradient& op, const Bindings& bindings);

// pooling.cpp
RowKernel bind(const ops::MaxPool& op, const Bindings& bindings);
RowKernel bind(const ops::MaxPoolGradient& op, const Bindings& bindings);
RowKernel bind(const ops::AveragePool& op, const Bindings& bindings);

// convolution.cpp
RowKernel bind(const ops::Convolve& op, const Bindings& bindings);
RowKernel bind(const ops::ConvolveGradient& op, const Bindings& bindings);
/// Whether its output may be incomplete until its kernel's `finish`.
bool answers_late(const graph::Op& op);
/// Whether its kernel has only a `before`, which does all samples at once.
bool takes_whole_pass(const graph::Op& op, int rows);

// dense.cpp
graph::Launch bind(const ops::Multiply& op, const Bindings& bindings);
graph::Launch bind(const ops::MultiplyGradient& op, const Bindings& bindings);

// embedding.cpp
graph::Launch bind(const ops::Embed& op, const Bindings& bindings);
graph::Launch bind(const ops::EmbedGradient& op, const Bindings& bindings);
graph::Launch bind(const ops::ClearRows& op, const Bindings& bindings);
graph::Launch bind(const ops::PlaceRows& op, const Bindings& bindings);
graph::Launch bind(const ops::OptimizeRows& op, const Bindings& bindings);

// update.cpp
graph::Launch bind(const ops::Score& op, const Bindings& bindings);
graph::Launch bind(const ops::Drain& op, const Bindings& bindings);
graph::Launch bind(const ops::Convert& op, const Bindings& bindings);
graph::Launch bind(const ops::Regularize& op, const Bindings& bindings);
graph::Launch bind(const ops::BeginUpdate& op, const Bindings& bindings);
graph::Launch bind(const ops::ClipNorm& op, const Bindings& bindings);
graph::Launch bind(const ops::Optimize& op, const Bindings& bindings);
graph::Launch bind(const ops::MoveAverage& op, const Bindings& bindings);

}  // namespace raylite::cpu
