#include "models/update.hpp"

namespace raylite::graph {

Graph build_update(const ParameterTable& table, const Optimizer& optimizer) {
  Graph graph;
  const auto slice = [&](Region region, size_t first, size_t count) {
    return graph.add({region, count, first * sizeof(float)});
  };
  const auto clip = [&](double limit, size_t first, size_t count) {
    graph.ops.emplace_back(ops::ClipNorm{static_cast<float>(limit), slice(Region::gradients, first, count)});
  };

  graph.ops.emplace_back(ops::BeginUpdate{slice(Region::gradients, 0, table.reduced_size + score_count)});
  if (optimizer.global_clipnorm) clip(*optimizer.global_clipnorm, 0, table.trained_size);
  for (const Parameter& parameter : table.parameters) {
    if (optimizer.clipnorm && parameter.role == Role::trained)
      clip(*optimizer.clipnorm, parameter.offset, parameter.padded_size());
  }
  graph.ops.emplace_back(ops::Optimize{maths::UpdateRule(optimizer), slice(Region::gradients, 0, table.trained_size),
                                       slice(Region::weights, 0, table.trained_size), slice(Region::slots, 0, 0)});

  for (const Parameter& parameter : table.parameters) {
    if (parameter.role != Role::averaged) continue;
    const auto momentum = static_cast<float>(parameter.momentum);
    const auto* last = std::get_if<ops::MoveAverage>(&graph.ops.back());
    if (last == nullptr || last->momentum != momentum) {  // Neighbours share one op.
      last = &std::get<ops::MoveAverage>(graph.ops.emplace_back(ops::MoveAverage{
          momentum, slice(Region::gradients, parameter.offset, 0), slice(Region::weights, parameter.offset, 0)}));
    }
    for (const ValueId id : last->reads()) graph.values[id].elements += parameter.padded_size();
  }
  return graph;
}

}  // namespace raylite::graph
