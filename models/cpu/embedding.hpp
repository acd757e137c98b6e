#pragma once

#include "models/cpu/threads.hpp"
#include "models/update_rule.hpp"

namespace raylite::cpu {

/// A table of weights, and the optimizer's slots for it.
struct TableState {
  size_t width;
  float* weights;
  float* slots;
  size_t slot_stride;
};

/// Updates those rows, which must differ, from their packed gradients.
void optimize_rows(const maths::UpdateRule& rule, maths::Pace pace, const TableState& table,
                   std::span<const uint32_t> rows, const float* gradients);

}  // namespace raylite::cpu
