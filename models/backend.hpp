#pragma once

#include <functional>

#include "base/device/device.hpp"
#include "models/batch_norm.hpp"
#include "models/graph.hpp"

namespace raylite {
class Trace;
}

namespace raylite::graph {

/// How a GPU computes. Weights, gradients and optimizer state are float32 in every case.
struct Arithmetic {
  ElementType precision = ElementType::float32;  ///< Of activations.
  bool tf32 = true;  ///< Lets float32 products round their inputs to 10 bits, as TensorFlow does.
};

/// Where a graph's values are on the device.
struct Memory {
  std::array<std::byte*, region_count> regions{};
  PassInputs* pass = nullptr;
  float* learning_rates = nullptr;  ///< One for each group.
  UpdateState* update = nullptr;
  int32_t* ids = nullptr;     ///< Of the pass's samples.
  int32_t* places = nullptr;  ///< Of those among the touched rows.
  Touched touched;
};

struct Bindings {
  const Graph& graph;
  Memory memory;
  Trace* trace = nullptr;  ///< Gets a span for each op, while it is on.

  const Value& operator[](ValueId id) const { return graph.values[id]; }

  template <class T = float>
  T* address(ValueId id) const {
    if (id == ops::none) return nullptr;
    return reinterpret_cast<T*>(memory.regions.at(static_cast<size_t>((*this)[id].region)) + (*this)[id].offset_bytes);
  }

  maths::NormTable table(ValueId id, int channels) const { return {address(id), static_cast<uint32_t>(channels)}; }

  maths::Calibration kernel_of(const ops::Calibrate& op) const {
    return {memory.pass,
            table(op.table, op.channels),
            static_cast<float>(op.pixels),
            op.epsilon,
            address(op.sums),
            address(op.gamma),
            address(op.beta),
            address(op.moving_mean),
            address(op.moving_variance),
            address(op.mean_share),
            address(op.variance_share)};
  }
  maths::GradientCalibration kernel_of(const ops::CalibrateGradient& op) const {
    return {memory.pass,      table(op.table, op.channels), static_cast<float>(op.pixels),
            address(op.sums), address(op.gamma_gradient),   address(op.beta_gradient)};
  }
};

using Launch = std::function<void()>;

/// How one kind of device runs graphs.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Applies the rewrites that come before differentiation.
  virtual void prepare(Graph& forward) = 0;

  /// Applies the other rewrites, and groups the ops.
  virtual std::vector<Stage> lower(Graph& graph) = 0;

  /// Does all allocating and choosing. The launch only runs the stages.
  virtual Launch bind(std::span<const Stage> stages, const Bindings& bindings) = 0;

  /// How much of the gradients is worth reducing while the rest is computed.
  virtual size_t bucket_bytes() const = 0;
};

}  // namespace raylite::graph
