#pragma once

#include "models/cuda/update_kernels.hpp"

namespace raylite::cuda {

/// What thread i of a layer's output works on.
struct LookupMap {
  struct Column {
    uint32_t first_lookup, end_lookup;
  };

  const graph::PassInputs* pass;
  const ops::Lookup* lookups;
  const Column* columns;
  uint32_t width, ids_per_sample;
  const int32_t* ids;

  /// Calls `visit(lookup, where the id is among the pass's, the column within the table, the row's share)`.
  template <class Visit>
  RAYLITE_EVERYWHERE void for_each_id(uint32_t i, Visit visit) const {
    const uint32_t row = i / width;
    const Column column = columns[i % width];
    for (uint32_t index = column.first_lookup; pass->is_live(row) && index < column.end_lookup; ++index) {
      const ops::Lookup lookup = lookups[index];
      const ops::Lookup::Ids found = lookup.ids_in(ids + row * ids_per_sample);
      for (uint32_t slot = 0; slot < found.count; ++slot)
        visit(lookup, row * ids_per_sample + lookup.first_slot + slot, i % width - lookup.column, found.share);
    }
  }
};

template <class Real>
struct Embed {
  LookupMap map;
  const float* weights;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    float sum = 0;
    map.for_each_id(i, [&](const ops::Lookup& lookup, uint32_t at, uint32_t column, float share) {
      sum += share * weights[lookup.first_weight + map.ids[at] * lookup.width + column];
    });
    output[i] = static_cast<Real>(sum);
  }
};

/// Samples that share a row add to it in no fixed order.
template <class Real>
struct EmbedGradient {
  LookupMap map;
  graph::Touched touched;
  const int32_t* places;
  const Real* gradient;
  float* values;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    map.for_each_id(i, [&](const ops::Lookup& lookup, uint32_t at, uint32_t column, float share) {
      float* value = values + touched.part(lookup.table).first_value + places[at] * lookup.width + column;
#ifdef __CUDA_ARCH__
      atomicAdd(value, share * static_cast<float>(gradient[i]));
#else
      *value += share * static_cast<float>(gradient[i]);
#endif
    });
  }
};

// The rest are launched for the most rows that a step could touch.

struct ClearRows {
  graph::Touched touched;
  float* values;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (i < touched.value_count()) values[i] = 0;
  }
};

struct FindNonFiniteRows {
  graph::Touched touched;
  FindNonFinite find;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (i < touched.value_count()) find(i);
  }
};

struct TableRows {
  graph::Touched touched;
  uint32_t table, width;

  RAYLITE_EVERYWHERE bool has(uint32_t i) const { return i / width < touched.part(table).rows; }
  RAYLITE_EVERYWHERE uint32_t value(uint32_t i) const { return touched.part(table).first_value + i; }
  RAYLITE_EVERYWHERE uint32_t weight(uint32_t i) const {
    return touched.words[touched.part(table).first_row + i / width] * width + i % width;
  }
};

struct PlaceRows {
  TableRows rows;
  const float* values;
  float* weights;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (rows.has(i)) weights[rows.weight(i)] = values[rows.value(i)];
  }
};

struct OptimizeRows {
  TableRows rows;
  Optimize optimize;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (rows.has(i)) optimize.update(rows.weight(i), rows.value(i));
  }
};

}  // namespace raylite::cuda
