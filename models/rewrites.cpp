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

bool ends_in_relu(const Op& op) {
  return std::visit(
      [](const auto& kind) {
        if constexpr (requires { kind.epilogue; }) return kind.epilogue.relu;
        return false;
      },
      op);
}

/// A convolution's gradient, that of the activation before it, and that of the first convolution end the graph.
void recompute_first_convolution(Graph& graph, ops::LoadSamples load) {
  constexpr int largest_patch = 27;
  const auto end = graph.ops.end();
  auto* second = graph.ops.size() < 4 ? nullptr : std::get_if<ops::ConvolveGradient>(&end[-4]);
  auto* activation = second == nullptr ? nullptr : std::get_if<ops::ActivateGradient>(&end[-3]);
  const auto* found = activation == nullptr ? nullptr : std::get_if<ops::Convolve>(graph.producer(second->input));
  if (found == nullptr || activation->relu_output != found->output ||
      !std::holds_alternative<ops::LoadSamples>(*graph.producer(found->input)) ||
      found->window.size.area() * found->window.channels > largest_patch)
    return;
  ops::Convolve first = *found;
  first.input = load.output;
  second->input = activation->relu_output = first.output = graph.add(graph.values[first.output]);
  std::rotate(end - 4, end - 2, end - 1);
  graph.ops.insert(end - 3, first);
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
  producer.epilogue.ceiling = std::min(producer.epilogue.ceiling, activate.epilogue.ceiling);
  producer.output = activate.output;
  return &second;
}

}  // namespace

void relu_with_ceiling(Graph& graph) {
  for (Op& op : graph.ops) {
    const auto* apply = std::get_if<ops::ApplyCurve>(&op);
    if (apply == nullptr) continue;
    const maths::Curve& curve = apply->curve;
    if (curve.kind != Activation::leaky_relu || curve.slope != 0 || curve.knee != 0) continue;
    const auto channels = static_cast<int>(graph.values[apply->input].elements);  // With no bias, they do not matter.
    op = ops::Activate{channels, apply->input, apply->output, {ops::none, true, curve.ceiling}};
  }
}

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
    // Adding short rows into the input's gradient costs more than the zeros would.
    const bool is_narrow = convolve.input_gradient != ops::none && convolve.window.channels < 24;
    if (convolve.pool || !is_plain || is_narrow || pool.window.strides.area() < 4) return nullptr;
    convolve.output_gradient = pool.output_gradient;
    convolve.pool = pool.window;
    convolve.winners = pool.winners;
    return &first;
  });
}

void calibrate_first(Graph& graph) {
  std::ranges::stable_partition(graph.ops, [](const Op& op) {
    const auto* calibrate = std::get_if<ops::Calibrate>(&op);
    return calibrate != nullptr && calibrate->sums == ops::none;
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

void ignore_gradient_of_zeros(Graph& graph) {
  for (Op& op : graph.ops) {
    auto* dense = std::get_if<ops::MultiplyGradient>(&op);
    if (dense == nullptr) continue;
    const Op* source = graph.producer(dense->input);
    if (const auto* drop = std::get_if<ops::Drop>(source)) source = graph.producer(drop->input);
    dense->ignores_zeros = source != nullptr && ends_in_relu(*source);
  }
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
  recompute_first_convolution(graph, load);
}

}  // namespace raylite::graph
