#include "models/plan.hpp"

#include <algorithm>
#include <map>

namespace raylite::graph {
namespace {

constexpr size_t alignment_bytes = 256;

size_t aligned(size_t bytes) { return (bytes + alignment_bytes - 1) / alignment_bytes * alignment_bytes; }

size_t arena_bytes(const Graph& graph, const Value& value) {
  if (!value.is_per_row) return aligned(value.row_bytes());
  return aligned(value.row_bytes() * (value.scratch_rows > 0 ? value.scratch_rows : graph.rows));
}

}  // namespace

size_t plan_arena(Graph& graph, std::span<const Stage> stages) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(graph, stages);
  std::vector<ValueId> largest_first;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.values[id].region == Region::arena && lifetimes[id].first >= 0) largest_first.push_back(id);
  }
  const auto bytes_of = [&](ValueId id) { return arena_bytes(graph, graph.values[id]); };
  std::ranges::stable_sort(largest_first, std::greater(), bytes_of);

  std::multimap<size_t, ValueId> placed;
  size_t total = 0;
  for (const ValueId id : largest_first) {
    size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (lifetimes[other].last < lifetimes[id].first || lifetimes[id].last < lifetimes[other].first) continue;
      if (offset + bytes_of(id) <= start) break;
      offset = std::max(offset, start + bytes_of(other));
    }
    graph.values[id].offset_bytes = offset;
    placed.emplace(offset, id);
    total = std::max(total, offset + bytes_of(id));
  }
  return total;
}

std::vector<Segment> cut_into_buckets(const Graph& graph, std::span<const Stage> stages, size_t gradient_count,
                                      size_t bucket_bytes) {
  // The backward pass fills the gradients from their end. What stages from i on still write lies below unfinished[i].
  std::vector<size_t> unfinished(stages.size() + 1);
  for (size_t index = stages.size(); index-- > 0;) {
    unfinished[index] = unfinished[index + 1];
    for (const Op& op : stages[index]) {
      for (const ValueId id : writes_of(op)) {
        const Value& value = graph.values[id];
        if (value.region != Region::gradients) continue;
        unfinished[index] =
            std::max(unfinished[index], aligned(value.offset_bytes + value.row_bytes()) / sizeof(float));
      }
    }
  }

  std::vector<Segment> segments;
  size_t start = 0;
  size_t bucket_end = gradient_count;
  for (size_t end = 1; end <= stages.size(); ++end) {
    const size_t ready = bucket_end - std::min(bucket_end, unfinished[end]);
    if (end < stages.size() && (ready * sizeof(float) < bucket_bytes || unfinished[end] == 0)) continue;
    bucket_end = unfinished[end];
    segments.push_back({stages.subspan(start, end - start), bucket_end});
    start = end;
  }
  return segments;
}

}  // namespace raylite::graph
