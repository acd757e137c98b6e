#include "models/rewrites.hpp"

#include <algorithm>
#include <utility>

namespace raylite::graph {
namespace {

/// Calls `rewrite` on each Second whose first input is made by a First for it alone. It may change the two ops in
/// place, and returns the one to delete, if any.
template <class First, class Second, class Rewrite>
void for_each_pair(Graph& graph, Rewrite rewrite) {
  for (size_t index = 0; index < graph.ops.size(); ++index) {
    Op& second = graph.ops[index];
    if (!std::holds_alternative<Second>(second)) continue;
    Op* first = graph.sole_producer(reads_of(second)[0]);
    if (first == nullptr || !std::holds_alternative<First>(*first)) continue;
    if (const Op* spent = rewrite(*first, second)) {
      graph.ops.erase(graph.ops.begin() + (spent - graph.ops.data()));
      --index;
    }
  }
}

template <class Producer>
Op* absorb_activation(Op& first, Op& second) {
  auto& producer = std::get<Producer>(first);
  const auto& activate = std::get<ops::Activate>(second);
  if (activate.epilogue.bias != ops::none) {
    if (producer.epilogue.bias != ops::none || producer.epilogue.relu) return nullptr;
    producer.epilogue.bias = activate.epilogue.bias;
  }
  producer.epilogue.relu = producer.epilogue.relu || activate.epilogue.relu;
  producer.output = activate.output;
  return &second;
}

}  // namespace

void pool_before_activating(Graph& graph) {
  for_each_pair<ops::Activate, ops::Activate>(graph, absorb_activation<ops::Activate>);
  for_each_pair<ops::Activate, ops::MaxPool>(graph, [&](Op& first, Op& second) -> Op* {
    auto activate = std::get<ops::Activate>(first);
    auto pool = std::get<ops::MaxPool>(second);
    if (activate.channels != pool.window.channels) return nullptr;  // A Reshape lies between them.
    const ValueId between = graph.add(graph.values[pool.output]);
    pool.input = std::exchange(activate.input, between);
    activate.output = std::exchange(pool.output, between);
    first = pool;
    second = activate;
    return nullptr;
  });
}

template <class Producer>
void activate_in_epilogue(Graph& graph) {
  for_each_pair<Producer, ops::Activate>(graph, absorb_activation<Producer>);
}
template void activate_in_epilogue<ops::Convolve>(Graph&);
template void activate_in_epilogue<ops::Multiply>(Graph&);
template void activate_in_epilogue<ops::MaxPool>(Graph&);
template void activate_in_epilogue<ops::Normalize>(Graph&);
template void activate_in_epilogue<ops::Combine>(Graph&);

void sparse_gradient_behind_pool(Graph& graph) {
  for_each_pair<ops::MaxPoolGradient, ops::ConvolveGradient>(graph, [](Op& first, Op& second) -> Op* {
    const auto& pool = std::get<ops::MaxPoolGradient>(first);
    auto& convolve = std::get<ops::ConvolveGradient>(second);
    const bool is_plain =
        convolve.groups == 1 && convolve.window.dilation == 1 && pool.window.input == convolve.window.output;
    if (convolve.pool || !is_plain || pool.window.strides.area() < 4) return nullptr;
    convolve.output_gradient = pool.output_gradient;
    convolve.pool = pool.window;
    convolve.winners = pool.winners;
    return &first;
  });
}

void embed_gradient_in_place(Graph& graph) {
  for_each_pair<ops::Paste, ops::EmbedGradient>(graph, [](Op& first, Op& second) -> Op* {
    const auto& paste = std::get<ops::Paste>(first);
    auto& embed = std::get<ops::EmbedGradient>(second);
    if (paste.from.pixels != 1 || paste.to.pixels != 1) return nullptr;
    embed.output_gradient = paste.input;
    for (ops::Lookup& lookup : embed.lookups) lookup.column -= paste.at.channels;
    return &first;
  });
}

void reload_samples(Graph& graph) {
  auto* last = graph.ops.empty() ? nullptr : std::get_if<ops::ConvolveGradient>(&graph.ops.back());
  const auto found =
      std::ranges::find_if(graph.ops, [](const Op& op) { return std::holds_alternative<ops::LoadSamples>(op); });
  if (last == nullptr || found == graph.ops.end()) return;
  auto load = std::get<ops::LoadSamples>(*found);
  if (last->input != load.output) return;
  last->input = load.output = graph.add(graph.values[load.output]);
  graph.ops.insert(graph.ops.end() - 1, load);
}

}  // namespace raylite::graph
