#pragma once

#include <span>
#include <string>

#include "base/device/element_type.hpp"
#include "models/ops.hpp"

namespace raylite::graph {

using ops::Op;
using ops::ValueId;

/// Which buffer holds a value.
enum class Region : uint8_t { arena, weights, gradients, accumulator, slots, evaluation, compressed, row_gradients };
inline constexpr size_t region_count = 8;

struct Value {
  Region region = Region::arena;
  size_t elements = 0;  ///< Of one row, if it has rows.
  size_t offset_bytes = 0;
  ElementType type = ElementType::float32;
  /// If not 0, no row outlives its own turn in a stage, so there are only this many: one for each thread.
  int scratch_rows = 0;
  bool is_per_row = true;  ///< In the arena. Otherwise the pass has one, which is always float32.
  bool is_trained = false;

  /// Threads' rows are kept off each other's cache lines.
  size_t row_bytes() const {
    return scratch_rows > 0 ? (elements * size_of(type) + 63) / 64 * 64 : elements * size_of(type);
  }
};

struct Graph {
  int rows = 0;  ///< The most samples in a pass. How many are live is known only when it runs.
  std::vector<Value> values;
  std::vector<Op> ops;

  ValueId add(Value value);
  /// The last op that writes `value`, if any.
  Op* producer(ValueId value);
  /// The same, if `value` has exactly one reader.
  Op* sole_producer(ValueId value);
};

/// Ops that run as one, in an order of the back end's choosing, and so cannot reuse each other's memory.
using Stage = std::vector<Op>;

std::vector<ValueId> reads_of(const Op& op);
std::vector<ValueId> writes_of(const Op& op);
/// Its kind and, where they say what it costs, its sizes.
std::string label_of(const Op& op);

/// The first and last stage that touch a value. `first` is negative if none does.
struct Lifetime {
  int first = -1;
  int last = -1;
};
std::vector<Lifetime> lifetimes_of(const Graph& graph, std::span<const Stage> stages);

}  // namespace raylite::graph
