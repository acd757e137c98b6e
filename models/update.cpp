#include "models/update.hpp"

#include "base/error.hpp"

namespace raylite::graph {
namespace {

ValueId slice(Graph& graph, Region region, size_t first, size_t count) {
  return graph.add({region, count, first * sizeof(float)});
}

/// Neighbouring parameters share one op. False unless the last op is of that kind and `suits`.
template <class Kind>
bool extend_last(Graph& graph, const Parameter& parameter, const auto& suits) {
  const auto* last = std::get_if<Kind>(&graph.ops.back());
  if (last == nullptr || !suits(*last)) return false;
  for (const ValueId id : last->reads()) graph.values[id].elements += parameter.padded_size();
  return true;
}

void add_clipping(Graph& graph, const ParameterTable& table, std::span<const Optimizer> optimizers) {
  const auto clip = [&](double limit, size_t first, size_t count) {
    if (optimizers.size() > 1 || table.count(Role::table) > 0)
      throw UsageError("clipping by norm needs one optimizer, and no embeddings");
    graph.ops.emplace_back(ops::ClipNorm{static_cast<float>(limit), slice(graph, Region::gradients, first, count)});
  };
  for (const Optimizer& optimizer : optimizers) {
    if (optimizer.global_clipnorm) clip(*optimizer.global_clipnorm, 0, table.trained_size);
    for (const Parameter& parameter : table.parameters) {
      if (optimizer.clipnorm && parameter.role == Role::trained)
        clip(*optimizer.clipnorm, parameter.offset, parameter.padded_size());
    }
  }
}

}  // namespace

Graph build_update(const ParameterTable& table, std::span<const Optimizer> optimizers, const TouchedRows& touched) {
  Graph graph;
  const auto of = [&](const Parameter& parameter, Region region) {
    return slice(graph, region, parameter.offset, parameter.padded_size());
  };
  const auto optimize = [&](const Parameter& parameter, ValueId gradients) {
    return ops::Optimize{maths::UpdateRule(optimizers[parameter.group]),
                         parameter.group,
                         gradients,
                         of(parameter, Region::weights),
                         of(parameter, Region::slots),
                         table.changing_size};
  };

  graph.ops.emplace_back(ops::BeginUpdate{
      slice(graph, Region::gradients, 0, table.reduced_size + score_count),
      touched.most_values() == 0 ? ops::none : slice(graph, Region::row_gradients, 0, touched.most_values())});
  add_clipping(graph, table, optimizers);
  for (const Parameter& parameter : table.with(Role::trained)) {
    if (!extend_last<ops::Optimize>(graph, parameter, [&](const auto& last) { return last.group == parameter.group; }))
      graph.ops.emplace_back(optimize(parameter, of(parameter, Region::gradients)));
  }
  for (const Parameter& parameter : table.with(Role::averaged)) {
    const auto momentum = static_cast<float>(parameter.momentum);
    if (!extend_last<ops::MoveAverage>(graph, parameter, [&](const auto& last) { return last.momentum == momentum; }))
      graph.ops.emplace_back(
          ops::MoveAverage{momentum, of(parameter, Region::gradients), of(parameter, Region::weights)});
  }
  for (uint32_t number = 0; const Parameter& parameter : table.with(Role::table)) {
    graph.ops.emplace_back(
        ops::OptimizeRows{optimize(parameter, slice(graph, Region::row_gradients, 0, touched.most_values(parameter))),
                          number++, static_cast<uint32_t>(parameter.shape[1])});
  }
  return graph;
}

Graph build_row_placing(const ParameterTable& table, const TouchedRows& touched) {
  Graph graph;
  for (uint32_t number = 0; const Parameter& parameter : table.with(Role::table)) {
    graph.ops.emplace_back(ops::PlaceRows{number++, static_cast<uint32_t>(parameter.shape[1]),
                                          slice(graph, Region::row_gradients, 0, touched.most_values(parameter)),
                                          slice(graph, Region::weights, parameter.offset, parameter.padded_size())});
  }
  return graph;
}

}  // namespace raylite::graph
