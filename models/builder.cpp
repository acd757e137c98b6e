#include "models/builder.hpp"

#include <numeric>
#include <set>

#include "base/error.hpp"

namespace raylite::graph {

size_t checked_count(const Shape& shape, int copies) {
  constexpr double max_elements = 2e9;  // Kernels index a tensor with 32 bits.
  double count = copies;
  for (const int length : shape) {
    if (length < 1) throw UsageError("it would have the shape {}", describe(shape));
    count *= length;
  }
  if (count > max_elements)
    throw UsageError("{} of shape {} is over the limit of 2 billion numbers", copies, describe(shape));
  return element_count(shape);
}

Builder::Builder(const BuildOptions& options) : options_(options) { built_.forward.rows = options.rows; }

Built Builder::build(const Model& model) && {
  if (model.input.empty()) throw UsageError("the model does not state its input's shape");
  if (options_.preprocess.needs_colours() && model.input.back() != 3) {
    throw UsageError("this preprocessing is for 3 colours, but the model's input is {}", describe(model.input));
  }
  const Operand samples = operands_[model.input_name] = rows_of(model.input);
  emit(ops::LoadSamples{options_.preprocess, samples.id});

  std::set<std::string> used;
  for (const Layer& layer : model.layers) {
    used.insert(layer.inputs.begin(), layer.inputs.end());
    if (!std::holds_alternative<Flatten>(layer.kind) && !std::holds_alternative<Reshape>(layer.kind)) last_ = &layer;
  }
  for (const Layer& layer : model.layers) {
    if (&layer != &model.layers.back() && !used.contains(layer.name))
      throw UsageError("layer '{}': nothing uses its output", layer.name);
    add(layer);
  }
  if (built_.table.parameters.empty()) throw UsageError("the model has no weights");
  finish(operands_.at(model.layers.back().name));
  return std::move(built_);
}

void Builder::add(const Layer& layer) try {
  layer_ = &layer;
  std::vector<Operand> inputs;
  for (const std::string& name : layer.inputs) inputs.push_back(operands_.at(name));
  const Operand output = lay(*this, inputs);
  operands_[layer.name] = output;
  built_.shapes[layer.name] = output.shape;
} catch (const UsageError& error) {
  throw UsageError("layer '{}': {}", layer.name, error.what());
}

void Builder::finish(const Operand& logits) {
  if (logits.shape.size() != 1)
    throw UsageError("the model must end in one score a class, not the shape {}", describe(logits.shape));
  const int outputs = built_.outputs.count = logits.shape[0];
  const Loss loss =
      options_.loss.value_or(outputs == 1 ? Loss::binary_crossentropy : Loss::sparse_categorical_crossentropy);
  if (outputs == 1 && (loss != Loss::binary_crossentropy || built_.outputs.activation == Activation::softmax)) {
    throw UsageError("a softmax over the model's one output is always 1; use a sigmoid and binary_crossentropy");
  }
  built_.table.lay_out();
  Graph& graph = built_.forward;
  for (const auto& [value, index] : placed_as_parameters_)
    graph.values[value].offset_bytes = built_.table.parameters[index].offset * sizeof(float);

  const ValueId totals =
      graph.add(options_.training ? Value{Region::gradients, score_count, built_.table.reduced_size * sizeof(float)}
                                  : Value{Region::evaluation, score_count});
  const ValueId kept = options_.training
                           ? ops::none
                           : graph.add({Region::evaluation, static_cast<size_t>(outputs), score_count * sizeof(float)});
  emit(ops::Score{loss, outputs, logits.id, totals, kept});
  for (ops::Regularize& regularizer : regularizers_) {
    regularizer.target = totals;
    emit(regularizer);
  }
}

Operand Builder::rows_of(Shape shape, ElementType type) {
  return {built_.forward.add({.elements = checked_count(shape, options_.rows), .type = type}), std::move(shape)};
}

ValueId Builder::add_parameter(const std::string& variable, Parameter parameter) {
  const auto given = layer_->variables.find(variable);
  const VariableOptions options = given == layer_->variables.end() ? VariableOptions() : given->second;
  parameter.name = fmt::format("{}/{}", layer_->name, variable);
  parameter.initializer = options.initializer.value_or(parameter.initializer);
  if (!layer_->trainable) parameter.role = Role::frozen;

  const ValueId value =
      built_.forward.add({.region = Region::weights,
                          .elements = checked_count(parameter.shape),
                          .is_trained = parameter.role == Role::trained || parameter.role == Role::table});
  placed_as_parameters_.emplace_back(value, built_.table.parameters.size());
  // As in Keras 3, a frozen layer's regularizers count for nothing.
  if (parameter.role == Role::trained && (options.l1 != 0 || options.l2 != 0)) {
    regularizers_.push_back({{static_cast<float>(options.l1), static_cast<float>(options.l2)}, false, value});
  }
  built_.table.parameters.push_back(std::move(parameter));
  return value;
}

ValueId Builder::parameter(const std::string& variable, Shape shape, Initializer by_default) {
  return add_parameter(variable, {.shape = std::move(shape), .initializer = by_default});
}

std::pair<ValueId, std::vector<ops::Lookup>> Builder::tables(const Embeddings& layer) {
  constexpr Initializer as_in_keras{Initializer::Distribution::uniform, 0, 0.05};
  const std::vector<int>& slots = options_.id_slots;
  const auto first = static_cast<ValueId>(built_.forward.values.size());
  std::vector<ops::Lookup> lookups;
  ops::Lookup next{.table = static_cast<uint32_t>(built_.table.with(Role::table).size()), .averages = !layer.sums};
  for (const auto& [name, feature, rows, width] : layer.tables) {
    add_parameter(name, {.shape = {rows, width}, .role = Role::table, .initializer = as_in_keras, .feature = feature});
    if (feature >= 0 && feature < std::ssize(slots)) {
      next.first_slot = std::reduce(slots.begin(), slots.begin() + feature);
      next.slots = slots[feature];
    }
    next.width = width;
    lookups.push_back(next);
    ++next.table;
    next.first_weight += built_.table.parameters.back().padded_size();
    next.column += layer.sums ? 0 : width;
  }
  return {first, lookups};
}

Builder::Statistic Builder::statistic(const std::string& variable, int channels, double start, double momentum) {
  const ValueId moving =
      add_parameter(variable, {{}, {channels}, Role::averaged, Initializer::constant(start), momentum});
  if (!options_.training || !layer_->trainable) return {moving, ops::none};
  const ValueId share = built_.forward.add({Region::gradients, static_cast<size_t>(channels)});
  placed_as_parameters_.emplace_back(share, built_.table.parameters.size() - 1);
  return {moving, share};
}

Built build(const Model& model, const BuildOptions& options) { return Builder(options).build(spelled_out(model)); }

}  // namespace raylite::graph
