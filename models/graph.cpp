#include "models/graph.hpp"

#include <algorithm>

namespace raylite::graph {
namespace {

std::vector<ValueId> present(std::span<const ValueId> values) {
  std::vector<ValueId> ids(values.begin(), values.end());
  std::erase(ids, ops::none);
  return ids;
}

}  // namespace

std::vector<ValueId> reads_of(const Op& op) {
  return std::visit([](const auto& kind) { return present(kind.reads()); }, op);
}

std::vector<ValueId> writes_of(const Op& op) {
  return std::visit([](const auto& kind) { return present(kind.writes()); }, op);
}

ValueId Graph::add(Value value) {
  values.push_back(value);
  return static_cast<ValueId>(values.size() - 1);
}

Op* Graph::producer(ValueId value) {
  const auto found = std::find_if(ops.rbegin(), ops.rend(),
                                  [&](const Op& op) { return std::ranges::count(writes_of(op), value) > 0; });
  return found == ops.rend() ? nullptr : &*found;
}

Op* Graph::sole_producer(ValueId value) {
  ptrdiff_t readers = 0;
  for (const Op& op : ops) readers += std::ranges::count(reads_of(op), value);
  return readers == 1 ? producer(value) : nullptr;
}

std::vector<Lifetime> lifetimes_of(const Graph& graph, std::span<const Stage> stages) {
  std::vector<Lifetime> lifetimes(graph.values.size());
  for (int index = 0; index < std::ssize(stages); ++index) {
    for (const Op& op : stages[index]) {
      for (const auto& values : {reads_of(op), writes_of(op)}) {
        for (const ValueId value : values) {
          if (lifetimes[value].first < 0) lifetimes[value].first = index;
          lifetimes[value].last = index;
        }
      }
    }
  }
  return lifetimes;
}

}  // namespace raylite::graph
