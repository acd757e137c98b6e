#pragma once

#include <functional>

#include "base/device/device.hpp"
#include "models/graph.hpp"

namespace raylite::graph {

/// What changes from one pass to the next. It lives on the device, so that a pass can be recorded once and replayed.
struct PassInputs {
  const uint8_t* pixels = nullptr;
  const int32_t* labels = nullptr;
  uint64_t first_key = 0;  ///< Row i's dropout is keyed by this plus i.
  int32_t rows = 0;
  float row_weight = 1;

  /// Which samples the rows are. They follow this struct.
  RAYLITE_EVERYWHERE const uint32_t* indices() const { return reinterpret_cast<const uint32_t*>(this + 1); }
};

/// Where a graph's values are on the device.
struct Memory {
  std::array<std::byte*, region_count> regions{};
  PassInputs* pass = nullptr;
  float* learning_rate = nullptr;
  UpdateState* update = nullptr;
};

struct Bindings {
  const Graph& graph;
  Memory memory;

  const Value& operator[](ValueId id) const { return graph.values[id]; }

  template <class T = float>
  T* address(ValueId id) const {
    if (id == ops::none) return nullptr;
    return reinterpret_cast<T*>(memory.regions.at(static_cast<size_t>((*this)[id].region)) + (*this)[id].offset_bytes);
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
