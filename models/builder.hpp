#pragma once

#include "models/build.hpp"

namespace raylite::graph {

/// A value of the graph, as the layers see it.
struct Operand {
  ValueId id;
  Shape shape;
};

/// Throws if a length is not positive, or `copies` of it are more than a kernel can index.
size_t checked_count(const Shape& shape, int copies = 1);

/// What turning a layer into ops needs.
class Builder {
 public:
  explicit Builder(const BuildOptions& options);

  Built build(const Model& model) &&;

  const BuildOptions& options() const { return options_; }
  const Layer& layer() const { return *layer_; }
  /// From 1.
  uint32_t layer_number() const { return static_cast<uint32_t>(operands_.size()); }
  /// Whether only reshaping follows this layer.
  bool is_last() const { return layer_ == last_; }
  void leave_to_loss(Activation activation) { built_.outputs.activation = activation; }

  Operand rows_of(Shape shape, ElementType type = ElementType::float32);
  ValueId one_for_the_pass(size_t elements) { return built_.forward.add({.elements = elements, .is_per_row = false}); }
  ValueId parameter(const std::string& variable, Shape shape, Initializer by_default);
  /// Returns the first table, and how each is looked up.
  std::pair<ValueId, std::vector<ops::Lookup>> tables(const Embeddings& layer);

  struct Statistic {
    ValueId moving;
    ValueId share;  ///< Where a training pass leaves its own.
  };
  Statistic statistic(const std::string& variable, int channels, double start, double momentum);

  void emit(const Op& op) { built_.forward.ops.push_back(op); }
  /// For an op that reads only weights, so that it does not part the ops around it.
  void emit_first(const Op& op) { built_.forward.ops.insert(built_.forward.ops.begin(), op); }

 private:
  ValueId add_parameter(const std::string& variable, Parameter parameter);
  void add(const Layer& layer);
  void finish(const Operand& logits);

  BuildOptions options_;
  Built built_;
  const Layer* layer_ = nullptr;
  const Layer* last_ = nullptr;
  std::map<std::string, Operand> operands_;
  std::vector<std::pair<ValueId, size_t>> placed_as_parameters_;
  std::vector<ops::Regularize> regularizers_;
};

/// Emits the current layer's ops, and returns its output.
Operand lay(Builder& builder, const std::vector<Operand>& inputs);

}  // namespace raylite::graph
