// Tables are far larger than the caches, so each loop here asks for its rows some way ahead.

#include "models/cpu/embedding.hpp"

#include <algorithm>
#include <utility>

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {
namespace {

using Lookups = std::span<const ops::Lookup>;

constexpr size_t samples_ahead = 2;
constexpr size_t rows_ahead = 16;
constexpr size_t floats_in_a_line = 16;

void prefetch(const float* row, size_t width) {
  for (size_t at = 0; at < width; at += floats_in_a_line) __builtin_prefetch(row + at);
}

/// Rows are too short for a library's copy, so the usual widths get loops of a known length.
[[gnu::always_inline]] inline void with_width(size_t width, const auto& work) {
  switch (width) {
    case 1: return work(std::integral_constant<size_t, 1>());
    case 8: return work(std::integral_constant<size_t, 8>());
    case 16: return work(std::integral_constant<size_t, 16>());
    default: return work(width);
  }
}

[[gnu::always_inline]] inline void add_scaled(const float* __restrict from, float factor, size_t width,
                                              float* __restrict to) {
  with_width(width, [&](auto known) {
    for (size_t i = 0; i < known; ++i) to[i] += factor * from[i];
  });
}

RAYLITE_FOR_EACH_CPU void embed(Lookups lookups, const float* weights, const int32_t* ids, const int32_t* later_ids,
                                float* output) {
  for (const ops::Lookup& lookup : lookups) {
    const float* table = weights + lookup.first_weight;
    const auto [count, share] = lookup.ids_in(ids);
    for (uint32_t slot = lookup.first_slot; slot < lookup.first_slot + count; ++slot) {
      prefetch(table + size_t{lookup.width} * std::max(later_ids[slot], 0), lookup.width);
      add_scaled(table + size_t{lookup.width} * ids[slot], share, lookup.width, output + lookup.column);
    }
  }
}

RAYLITE_FOR_EACH_CPU void spread_gradient(Lookups lookups, graph::Touched touched, const int32_t* ids,
                                          const int32_t* places, const float* gradient, float* values) {
  for (const ops::Lookup& lookup : lookups) {
    float* table = values + touched.part(lookup.table).first_value;
    const auto [count, share] = lookup.ids_in(ids);
    for (uint32_t slot = lookup.first_slot; slot < lookup.first_slot + count; ++slot)
      add_scaled(gradient + lookup.column, share, lookup.width, table + size_t{lookup.width} * places[slot]);
  }
}

RAYLITE_FOR_EACH_CPU void gather(const float* table, size_t width, std::span<const uint32_t> rows, size_t count,
                                 float* packed) {
  with_width(width, [&](auto known) {
    for (size_t at = 0; at < count; ++at) {
      prefetch(table + known * rows[std::min(at + rows_ahead, rows.size() - 1)], known);
      __builtin_memcpy(packed + at * known, table + known * rows[at], known * sizeof(float));
    }
  });
}

RAYLITE_FOR_EACH_CPU void scatter(const float* packed, size_t width, std::span<const uint32_t> rows, float* table) {
  with_width(width, [&](auto known) {
    for (size_t at = 0; at < rows.size(); ++at)
      __builtin_memcpy(table + known * rows[at], packed + at * known, known * sizeof(float));
  });
}

}  // namespace

void optimize_rows(const maths::UpdateRule& rule, maths::Pace pace, const TableState& table,
                   std::span<const uint32_t> rows, const float* gradients) {
  const size_t block = std::max<size_t>(1, 1024 / table.width);
  const size_t stride = block * table.width;
  thread_local std::vector<float> packed;
  packed.resize(std::max(packed.size(), stride * (1 + maths::UpdateRule::most_slots)));
  const auto array = [&](int index) {
    return index == 0 ? table.weights : table.slots + (index - 1) * table.slot_stride;
  };
  for (size_t first = 0; first < rows.size(); first += block) {
    const size_t count = std::min(block, rows.size() - first);
    for (int index = 0; index <= rule.slots(); ++index)
      gather(array(index), table.width, rows.subspan(first), count, &packed[index * stride]);
    simd::optimize(rule, pace, {packed.data(), count * table.width}, gradients + first * table.width, &packed[stride],
                   stride);
    for (int index = 0; index <= rule.slots(); ++index)
      scatter(&packed[index * stride], table.width, rows.subspan(first, count), array(index));
  }
}

RowKernel bind(const ops::Embed& op, const Bindings& bindings) {
  return {[op, memory = bindings.memory, weights = bindings.address(op.tables),
           outputs = Rows(bindings, op.output)](Row row) {
    const size_t later = std::min<size_t>(row.index + samples_ahead, memory.pass->rows - 1);
    std::ranges::fill(outputs[row], 0.0F);
    embed(op.lookups, weights, memory.ids + row.index * op.ids_per_sample, memory.ids + later * op.ids_per_sample,
          outputs[row].data());
  }};
}

/// Each thread has its own tables, so that no two add to one row.
graph::Launch bind(const ops::EmbedGradient& op, const Bindings& bindings) {
  return [op, memory = bindings.memory, gradients = Rows(bindings, op.output_gradient),
          values = bindings.address(op.row_gradients)] {
    share_out(op.lookups.size(), [&](size_t first, size_t last, int) {
      for (Row row{0, 0}; std::cmp_less(row.index, memory.pass->rows); ++row.index) {
        spread_gradient(Lookups(op.lookups).subspan(first, last - first), memory.touched,
                        memory.ids + row.index * op.ids_per_sample, memory.places + row.index * op.ids_per_sample,
                        gradients[row].data(), values);
      }
    });
  };
}

graph::Launch bind(const ops::ClearRows& op, const Bindings& bindings) {
  return [touched = bindings.memory.touched, values = bindings.address(op.row_gradients)] {
    std::fill_n(values, touched.value_count(), 0.0F);
  };
}

graph::Launch bind(const ops::PlaceRows& op, const Bindings& bindings) {
  return [op, touched = bindings.memory.touched, values = bindings.address(op.values),
          weights = bindings.address(op.weights)] {
    const auto part = touched.part(op.table);
    scatter(values + part.first_value, op.width, {touched.words + part.first_row, part.rows}, weights);
  };
}

graph::Launch bind(const ops::OptimizeRows& op, const Bindings& bindings) {
  const ops::Optimize& all = op.optimize;
  return [op, memory = bindings.memory, gradients = bindings.address(all.gradients),
          table = TableState{op.width, bindings.address(all.weights), bindings.address(all.slots), all.slot_stride}] {
    if (!memory.update->applies) return;
    const maths::Pace pace = op.optimize.rule.pace(*memory.update, memory.learning_rates[op.optimize.group]);
    const auto part = memory.touched.part(op.table);
    share_out(part.rows, [&](size_t first, size_t last, int) {
      optimize_rows(op.optimize.rule, pace, table, {memory.touched.words + part.first_row + first, last - first},
                    gradients + part.first_value + first * op.width);
    });
  };
}

}  // namespace raylite::cpu
