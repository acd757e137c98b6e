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

/// The device's view of a step's TouchedRows.
struct Touched {
  struct Part {
    uint32_t first_value;  ///< Among the rows' gradients.
    uint32_t first_row;    ///< Among the words.
    uint32_t rows;
  };

  const uint32_t* words = nullptr;

  static size_t header_words(size_t tables) { return 1 + 3 * tables; }
  RAYLITE_EVERYWHERE uint32_t value_count() const { return words[0]; }
  RAYLITE_EVERYWHERE Part part(uint32_t table) const {
    return {words[3 * table + 1], words[3 * table + 2], words[3 * table + 3]};
  }
};

}  // namespace raylite::graph
