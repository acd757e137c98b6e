#pragma once

#include "models/optimizer.hpp"

namespace raylite::graph {

/// What changes from one pass to the next. It lives on the device, so that a pass can be recorded once and replayed.
struct PassInputs {
  const void* pixels = nullptr;
  const int32_t* labels = nullptr;
  uint64_t first_key = 0;  ///< Row i's dropout is keyed by this plus i.
  int32_t rows = 0;
  float row_weight = 1;
  bool has_float_pixels = false;  ///< Or else bytes.

  RAYLITE_EVERYWHERE bool is_live(uint32_t row) const { return row < static_cast<uint32_t>(rows); }
  /// The part of the step's batch that this pass has.
  RAYLITE_EVERYWHERE float share() const { return static_cast<float>(rows) * row_weight; }

  /// Which samples the rows are. They follow this struct.
  RAYLITE_EVERYWHERE const uint32_t* indices() const { return reinterpret_cast<const uint32_t*>(this + 1); }
};

}  // namespace raylite::graph
