#pragma once

#include "models/optimizer.hpp"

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

}  // namespace raylite::graph
