// Tables are far larger than the caches, so each loop here asks for its rows some way ahead.

#include "models/cpu/embedding.hpp"

#include <algorithm>

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {
namespace {

/// Their outputs stay in the second-level cache.
constexpr size_t samples_at_a_time = 256;
constexpr size_t rows_ahead = 24;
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

/// The samples of a pass, whose ids lie `ids_per_sample` apart and whose outputs `width`.
struct Pass {
  size_t samples;
  const int32_t* ids;
  size_t ids_per_sample;
  size_t width;
};

[[gnu::always_inline]] inline void add_scaled(const float* __restrict from, float factor, auto width,
                                              float* __restrict to) {
  for (size_t i = 0; i < width; ++i) to[i] += factor * from[i];
}

// These two take one table through all samples, so that its busiest rows stay in cache.

RAYLITE_FOR_EACH_CPU void embed(const ops::Lookup lookup, const Pass pass, const float* table, float* outputs) {
  with_width(lookup.width, [&](auto width) {
    for (size_t sample = 0; sample < pass.samples; ++sample) {
      const int32_t* ids = pass.ids + sample * pass.ids_per_sample;
      const int32_t* later = pass.ids + std::min(sample + rows_ahead, pass.samples - 1) * pass.ids_per_sample;
      const auto [count, share] = lookup.ids_in(ids);
      for (uint32_t slot = lookup.first_slot; slot < lookup.first_slot + count; ++slot) {
        prefetch(table + width * std::max(later[slot], 0), width);
        add_scaled(table + width * ids[slot], share, width, outputs + sample * pass.width + lookup.column);
      }
    }
  });
}

RAYLITE_FOR_EACH_CPU void spread_gradient(const ops::Lookup lookup, const Pass pass, const int32_t* places,
                                          const float* gradients, float* values) {
  with_width(lookup.width, [&](auto width) {
    for (size_t sample = 0; sample < pass.samples; ++sample) {
      const size_t first = sample * pass.ids_per_sample;
      const auto [count, share] = lookup.ids_in(pass.ids + first);
      prefetch(gradients + std::min(sample + rows_ahead, pass.samples - 1) * pass.width + lookup.column, width);
      for (uint32_t slot = lookup.first_slot; slot < lookup.first_slot + count; ++slot)
        add_scaled(gradients + sample * pass.width + lookup.column, share, width,
                   values + width * places[first + slot]);
    }
  });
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

graph::Launch bind(const ops::Embed& op, const Bindings& bindings) {
  return [op, memory = bindings.memory, weights = bindings.address(op.tables), outputs = bindings.address(op.output),
          width = bindings[op.output].elements] {
    share_out(memory.pass->rows, [&](size_t first, size_t last, int) {
      for (; first < last; first += samples_at_a_time) {
        const Pass pass{std::min(samples_at_a_time, last - first), memory.ids + first * op.ids_per_sample,
                        op.ids_per_sample, width};
        std::fill_n(outputs + first * width, pass.samples * width, 0.0F);
        for (const ops::Lookup& lookup : op.lookups)
          embed(lookup, pass, weights + lookup.first_weight, outputs + first * width);
      }
    });
  };
}

/// Each thread has its own tables, so that no two add to one row.
graph::Launch bind(const ops::EmbedGradient& op, const Bindings& bindings) {
  return [op, memory = bindings.memory, gradients = bindings.address(op.output_gradient),
          width = bindings[op.output_gradient].elements, values = bindings.address(op.row_gradients)] {
    const Pass pass{static_cast<size_t>(memory.pass->rows), memory.ids, op.ids_per_sample, width};
    share_out(op.lookups.size(), [&](size_t first, size_t last, int) {
      for (const ops::Lookup& lookup : std::span(op.lookups).subspan(first, last - first))
        spread_gradient(lookup, pass, memory.places, gradients, values + memory.touched.part(lookup.table).first_value);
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
