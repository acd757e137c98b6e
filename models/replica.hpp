#pragma once

#include "models/backend.hpp"
#include "models/build.hpp"
#include "models/samples.hpp"
#include "models/touched_rows.hpp"

namespace raylite {

/// The layers whose names start alike, with an optimizer of their own.
struct OptimizerGroup {
  std::string prefix;
  Optimizer optimizer;
};

struct ReplicaOptions {
  int batch = 128;  ///< The most samples in one pass.
  Optimizer optimizer;
  uint64_t seed = 0;  ///< For the initial weights and for dropout.
  Preprocess preprocess = Preprocess::unit();
  std::optional<Loss> loss;  ///< By default, binary for a lone output.
  bool has_peers = true;     ///< Without any there is nothing to overlap, so the gradients come as one slice.
  /// With a 16-bit type, `on_ready` gets the gradients in that, and `apply` takes them back from there.
  ElementType exchange_type = ElementType::float32;
  graph::Arithmetic arithmetic;  ///< The CPU always computes in float32. With float16 the loss is scaled on any device.
  std::vector<OptimizerGroup> groups;
  std::vector<int> id_slots;    ///< For embeddings: how many of a sample's ids belong to each feature.
  int most_touching = batch;    ///< The most samples in a call of `touch`.
  Trace* trace = nullptr;       ///< For the ops of training steps.
  bool will_be_loaded = false;  ///< Then the weights and the optimizer's state start as zeros, which is quicker.
};

/// One worker's share of a step.
struct Batch {
  std::span<const uint32_t> indices;
  /// The samples in the whole step, on all workers. Gradients are divided by it, so that their sum is the mean.
  size_t global_size = indices.size();
  /// How many samples the run has drawn before the first of these. It keys dropout, whichever worker has them.
  uint64_t position = 0;
};

struct Scores {
  double loss = 0;
  double accuracy = 0;
};

/// One copy of a model, compiled for one device.
class Replica {
 public:
  explicit Replica(const Model& model, const ReplicaOptions& options = {}, Device& device = host_device());
  /// With a given back end, for comparing one with another.
  Replica(const Model& model, const ReplicaOptions& options, Device& device, std::unique_ptr<graph::Backend> backend);

  /// Flat, with zeros between tensors.
  Elements weights() const { return region(graph::Region::weights, table_.flat_size); }
  /// Laid out as the weights that are not frozen, and then the step's scores. Sum them over workers before `apply`.
  Elements gradients() const { return region(graph::Region::gradients, table_.reduced_size + graph::score_count); }

  /// Those of the touched rows of all tables. Sum them over workers too.
  Elements row_gradients() const { return region(graph::Region::row_gradients, touched_->words()[0]); }
  const graph::TouchedRows& touched() const { return *touched_; }

  /// Throws unless their shape and labels suit the model.
  void check(const Samples& samples) const;

  /// With embeddings, this starts a step. Workers that sum their gradients must pass the same samples, all of theirs.
  void touch(const Samples& samples);
  /// Overwrites the touched rows with what has been put in `row_gradients`.
  void place_rows();

  /// Takes as many passes as the batch needs. `on_ready` gets each slice of the gradients once its work is queued.
  void compute_gradients(Samples& samples, const Batch& batch, const std::function<void(Elements)>& on_ready = {});
  void apply(float learning_rate) { apply(std::vector(optimizers_.size(), learning_rate)); }
  /// With a rate for the options' `optimizer`, and then one for each of their `groups`.
  void apply(std::span<const float> learning_rates);

  // The rest wait for the device.

  /// Of the last step's batch, as trained on.
  Scores training_scores() const;
  /// Sums over those samples, not means, so that workers can add theirs. It also appends to any `logits`.
  Scores evaluate(Samples& samples, std::span<const uint32_t> indices, std::vector<float>* logits = nullptr);
  /// The last layer's outputs for each of those samples, before any softmax or sigmoid.
  std::vector<float> logits(Samples& samples, std::span<const uint32_t> indices);
  UpdateState update_state() const;

  const Shape& input_shape() const { return input_shape_; }
  const graph::ParameterTable& table() const { return table_; }
  const graph::Outputs& outputs() const { return outputs_; }
  /// One for each group of parameters.
  const std::vector<Optimizer>& optimizers() const { return optimizers_; }
  /// How many numbers its optimizer keeps for each of a parameter's weights.
  int slots_of(const graph::Parameter& parameter) const;
  /// Laid out as the weights.
  Elements slot(int index) const { return slots().slice(index * table_.changing_size, table_.changing_size); }

  /// Those that a flat buffer is long enough to hold.
  std::vector<Tensor> tensors(const Elements& flat) const;
  /// The weights, and then the optimizer's state as "optimizer/<slot>/<weight>".
  std::vector<Tensor> state() const;
  /// Every weight must be there with its shape, and nothing else. Those of the `fresh` layer are left as they are.
  void load(const std::vector<Tensor>& tensors, std::string_view fresh = {});
  void load_state(std::vector<Tensor> tensors);
  void set_update_state(UpdateState update);

  /// All that lasts from one step to the next. It changes only in `apply`.
  std::vector<Elements> state_buffers() const;

 private:
  struct Bucket {
    graph::Launch launch;
    graph::Launch compress;
    std::vector<Elements> slices;
  };

  Elements region(graph::Region region, size_t count) const;
  Elements slots() const { return region(graph::Region::slots, slot_count_ * table_.changing_size); }
  std::vector<graph::Parameter> parameters_with_slot(int index) const;
  void assign_optimizers(const ReplicaOptions& options);
  void allocate_ids(const ReplicaOptions& options);
  void upload_ids(std::span<const int32_t> all, std::span<const uint32_t> indices, int32_t* target);
  void initialize(const ReplicaOptions& options);
  void allocate(graph::Region region, size_t bytes, Device::Use use = Device::Use::local);
  template <class T>
  T* allocate(size_t bytes) {
    return reinterpret_cast<T*>(allocations_.emplace_back(device_.allocate(bytes, Device::Use::local)).get());
  }
  graph::Launch bind_op(std::vector<graph::Value> values, const graph::Op& op);
  Bucket make_bucket(graph::Launch launch, size_t first, size_t end, ElementType exchange_type);
  graph::Launch bind_graph(graph::Graph graph);
  void begin_pass(Samples& samples, const Batch& batch);

  Device& device_;
  std::unique_ptr<graph::Backend> backend_;
  size_t pass_size_;
  Trace* trace_;
  Shape input_shape_;
  graph::Outputs outputs_;
  std::vector<Optimizer> optimizers_;
  int slot_count_ = 0;
  graph::ParameterTable table_;
  std::optional<graph::TouchedRows> touched_;
  std::vector<int32_t> pass_ids_;
  std::vector<Allocation> allocations_;
  graph::Memory memory_;
  std::vector<uint32_t> pass_inputs_;
  std::vector<Bucket> buckets_;
  bool is_accumulating_ = false;
  graph::Launch evaluate_, decompress_, update_, set_aside_, take_back_, clear_rows_, place_rows_;
};

}  // namespace raylite
