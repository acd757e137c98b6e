#include "models/replica.hpp"

#include <algorithm>

#include <cstring>

#include "base/device/gpu_module.hpp"
#include "base/error.hpp"

#include "models/cpu/backend.hpp"
#include "models/cuda/backend.hpp"
#include "models/differentiate.hpp"
#include "models/plan.hpp"
#include "models/update.hpp"

namespace raylite {
namespace {

using graph::Region;

constexpr size_t pass_header_words = sizeof(graph::PassInputs) / sizeof(uint32_t);
/// The device sums in float, so its totals move to the host's doubles before they can lose digits.
constexpr size_t passes_between_readings = 64;

/// Images without a channel axis fit a model that takes one channel, and any shape fits one that takes a vector.
bool fits(Shape sample, Shape input) {
  if (input.size() == 1) return element_count(sample) == element_count(input);
  std::erase(sample, 1);
  std::erase(input, 1);
  return sample == input;
}

std::unique_ptr<graph::Backend> make_backend(Device& device, const graph::Arithmetic& arithmetic) {
  if (device.is_host()) return cpu::make_backend();
  using cuda::raylite_cuda_backend;
  return std::unique_ptr<graph::Backend>(RAYLITE_GPU_FUNCTION(raylite_cuda_backend)(device, arithmetic, true));
}

}  // namespace

Replica::Replica(const Model& model, const ReplicaOptions& options, Device& device)
    : Replica(model, options, device, make_backend(device, options.arithmetic)) {}

Replica::Replica(const Model& model, const ReplicaOptions& options, Device& device,
                 std::unique_ptr<graph::Backend> backend)
    : device_(device),
      backend_(std::move(backend)),
      pass_size_(options.batch),
      trace_(options.trace),
      input_shape_(model.input) {
  if (options.batch < 1) throw UsageError("the batch must be at least 1, not {}", options.batch);
  if (const ElementType type = options.arithmetic.precision; type != ElementType::float32 && size_of(type) != 2) {
    throw UsageError("the precision cannot be {}", name_of(type));
  }
  auto [training, table, outputs, shapes] =
      graph::build(model, {options.batch, true, options.preprocess, options.seed, options.loss, options.id_slots});
  auto evaluation =
      graph::build(model, {options.batch, false, options.preprocess, 0, options.loss, options.id_slots}).forward;
  table_ = std::move(table);
  outputs_ = outputs;
  assign_optimizers(options);
  backend_->prepare(training);
  backend_->prepare(evaluation);
  graph::differentiate(training);
  const auto training_stages = backend_->lower(training);
  const auto evaluation_stages = backend_->lower(evaluation);

  allocate(Region::arena, std::max(plan_arena(training, training_stages), plan_arena(evaluation, evaluation_stages)));
  allocate(Region::weights, weights().bytes());
  allocate(Region::gradients, gradients().bytes(), Device::Use::collective);
  allocate(Region::slots, slots().bytes());
  allocate(Region::evaluation, (graph::score_count + pass_size_ * outputs.count) * sizeof(float));
  pass_inputs_.resize(pass_header_words + pass_size_);
  memory_.pass = allocate<graph::PassInputs>(pass_inputs_.size() * sizeof(uint32_t));
  memory_.learning_rates = allocate<float>(optimizers_.size() * sizeof(float));
  memory_.update = allocate<UpdateState>(sizeof(UpdateState));
  allocate_ids(options);

  if (const ElementType type = options.exchange_type; type != ElementType::float32) {
    if (size_of(type) != 2) throw UsageError("gradients cannot be exchanged as {}", name_of(type));
    allocate(Region::compressed, table_.trained_size * size_of(type), Device::Use::collective);
    decompress_ =
        bind_op({{Region::compressed, table_.trained_size, 0, type}, {Region::gradients, table_.trained_size}},
                ops::Convert{0, 1});
  }
  size_t bucket_end = gradients().count;
  const size_t bucket_bytes = options.has_peers ? backend_->bucket_bytes() : SIZE_MAX;
  for (const auto& [stages, first] : cut_into_buckets(training, training_stages, bucket_end, bucket_bytes)) {
    buckets_.push_back(
        make_bucket(backend_->bind(stages, {training, memory_, trace_}), first, bucket_end, options.exchange_type));
    bucket_end = first;
  }
  evaluate_ = backend_->bind(evaluation_stages, {evaluation, memory_});
  update_ = bind_graph(graph::build_update(table_, optimizers_, *touched_));
  initialize(options);
}

void Replica::allocate_ids(const ReplicaOptions& options) {
  for (const graph::Parameter& parameter : table_.parameters) {
    if (parameter.feature >= std::ssize(options.id_slots))
      throw UsageError("{} needs ids, which only tabular data has", parameter.name);
  }
  const graph::TouchedRows& touched = touched_.emplace(table_, options.id_slots, options.most_touching);
  if (touched.ids_per_sample() == 0) return;
  pass_ids_.resize(pass_size_ * touched.ids_per_sample());
  memory_.ids = allocate<int32_t>(pass_ids_.size() * sizeof(int32_t));
  if (touched.most_values() == 0) return;
  memory_.places = allocate<int32_t>(pass_ids_.size() * sizeof(int32_t));
  memory_.touched.words = allocate<uint32_t>(touched.most_words() * sizeof(uint32_t));
  allocate(Region::row_gradients, touched.most_values() * sizeof(float), Device::Use::collective);
  clear_rows_ = bind_op({{Region::row_gradients, touched.most_values()}}, ops::ClearRows{0});
  place_rows_ = bind_graph(graph::build_row_placing(table_, touched));
}

Elements Replica::region(Region region, size_t count) const {
  return {memory_.regions.at(static_cast<size_t>(region)), count, ElementType::float32, device_};
}

void Replica::allocate(Region region, size_t bytes, Device::Use use) {
  memory_.regions.at(static_cast<size_t>(region)) = allocations_.emplace_back(device_.allocate(bytes, use)).get();
}

graph::Launch Replica::bind_op(std::vector<graph::Value> values, const graph::Op& op) {
  return backend_->bind(std::array{graph::Stage{op}}, {{.values = std::move(values)}, memory_, trace_});
}

graph::Launch Replica::bind_graph(graph::Graph graph) {
  return backend_->bind(backend_->lower(graph), {graph, memory_, trace_});
}

Replica::Bucket Replica::make_bucket(graph::Launch launch, size_t first, size_t end, ElementType exchange_type) {
  if (exchange_type == ElementType::float32) return {std::move(launch), {}, {gradients().slice(first, end - first)}};
  const size_t exact = std::clamp(table_.trained_size, first, end);  // Statistics and scores need their digits.
  const size_t count = exact - first;
  if (count == 0) return make_bucket(std::move(launch), first, end, ElementType::float32);
  Elements compressed = region(Region::compressed, table_.trained_size);
  compressed.type = exchange_type;
  Bucket bucket{std::move(launch),
                bind_op({{Region::gradients, count, first * sizeof(float)},
                         {Region::compressed, count, first * size_of(exchange_type), exchange_type}},
                        ops::Convert{0, 1}),
                {compressed.slice(first, count)}};
  if (end > exact) bucket.slices.push_back(gradients().slice(exact, end - exact));
  return bucket;
}

void Replica::check(const Samples& samples) const {
  if (&samples.device() != &device_) throw Error("the samples are on another device than the model");
  if (!fits(samples.shape(), input_shape_)) {
    throw Error("the model takes inputs of {}, but the samples are {}", describe(input_shape_),
                describe(samples.shape()));
  }
  if (samples.ids.size() != samples.size() * touched_->ids_per_sample())
    throw Error("the model takes {} ids a sample", touched_->ids_per_sample());
  if (samples.largest_label() >= outputs_.classes()) {
    throw Error("the data has the label {}, but the model's outputs stand for the labels 0 to {}",
                samples.largest_label(), outputs_.classes() - 1);
  }
}

void Replica::touch(const Samples& samples) {
  if (!clear_rows_) return;
  touched_->find(samples.ids);
  device_.upload(const_cast<uint32_t*>(memory_.touched.words), touched_->words().data(),
                 touched_->words().size_bytes());
}

void Replica::place_rows() {
  if (place_rows_) place_rows_();
}

void Replica::upload_ids(std::span<const int32_t> all, std::span<const uint32_t> indices, int32_t* target) {
  if (target == nullptr) return;
  const size_t each = touched_->ids_per_sample();
  for (auto next = pass_ids_.begin(); const uint32_t index : indices) {
    if ((index + 1) * each > all.size()) throw Error("the sample {} has no ids, or was not touched", index);
    next = std::copy_n(&all[index * each], each, next);
  }
  device_.upload(target, pass_ids_.data(), indices.size() * each * sizeof(int32_t));
}

void Replica::begin_pass(Samples& samples, const Batch& batch) {
  check(samples);
  upload_ids(samples.ids, batch.indices, memory_.ids);
  const std::span indices = std::span(pass_inputs_).subspan(pass_header_words, batch.indices.size());
  std::ranges::copy(batch.indices, indices.begin());
  const auto [pixels, labels] = samples.select(indices);
  const graph::PassInputs inputs{pixels,
                                 labels,
                                 batch.position,
                                 static_cast<int32_t>(indices.size()),
                                 1 / static_cast<float>(std::max<size_t>(batch.global_size, 1)),
                                 samples.type() == ElementType::float32};
  std::memcpy(pass_inputs_.data(), &inputs, sizeof inputs);
  device_.upload(memory_.pass, pass_inputs_.data(), sizeof inputs + indices.size_bytes());
}

void Replica::compute_gradients(Samples& samples, const Batch& batch, const std::function<void(Elements)>& on_ready) {
  const auto hand_over = [&](const Bucket& bucket) {
    if (bucket.compress) bucket.compress();
    if (on_ready) std::ranges::for_each(bucket.slices, on_ready);
  };
  const bool is_one_pass = batch.indices.size() <= pass_size_;
  if (!is_one_pass && !set_aside_) {
    allocate(Region::accumulator, gradients().bytes());
    const std::vector<graph::Value> both{{Region::gradients, gradients().count},
                                         {Region::accumulator, gradients().count}};
    set_aside_ = bind_op(both, ops::Drain{0, 1});
    take_back_ = bind_op(both, ops::Drain{1, 0});
  }
  if (!is_one_pass && std::exchange(is_accumulating_, true)) take_back_();  // The last step was cut short.
  if (clear_rows_) clear_rows_();
  // An empty batch takes one pass too, which zeroes the gradients.
  for (size_t first = 0; first == 0 || first < batch.indices.size(); first += pass_size_) {
    if (first > 0) set_aside_();
    const auto indices = batch.indices.subspan(first, std::min(pass_size_, batch.indices.size() - first));
    begin_pass(samples, {indices, batch.global_size, batch.position + first});
    upload_ids(touched_->places(), indices, memory_.places);
    for (const Bucket& bucket : buckets_) {
      bucket.launch();
      if (is_one_pass) hand_over(bucket);
    }
  }
  if (!is_one_pass) {
    take_back_();
    is_accumulating_ = false;
    // Other workers may have taken one pass, so the slices must be the same.
    std::ranges::for_each(buckets_, hand_over);
  }
  if (clear_rows_ && on_ready) on_ready(row_gradients());
}

void Replica::apply(std::span<const float> learning_rates) {
  if (learning_rates.size() != optimizers_.size())
    throw Error("{} optimizers cannot take {} learning rates", optimizers_.size(), learning_rates.size());
  device_.upload(memory_.learning_rates, learning_rates.data(), learning_rates.size_bytes());
  if (decompress_) decompress_();
  update_();
}

Scores Replica::training_scores() const {
  const auto scores = gradients().slice(table_.reduced_size, graph::score_count).to_vector<float>();
  return {scores[0], scores[1]};
}

Scores Replica::evaluate(Samples& samples, std::span<const uint32_t> indices, std::vector<float>* logits) {
  const Elements totals = region(Region::evaluation, graph::score_count);
  Scores sums;
  while (!indices.empty()) {
    device_.upload(totals.data, std::array<float, graph::score_count>{}.data(), totals.bytes());
    for (size_t pass = 0; pass < passes_between_readings && !indices.empty(); ++pass) {
      const size_t rows = std::min(pass_size_, indices.size());
      begin_pass(samples, {.indices = indices.first(rows), .global_size = 1});
      evaluate_();
      indices = indices.subspan(rows);
      if (logits != nullptr)
        std::ranges::copy(totals.slice(totals.count, rows * outputs_.count).to_vector<float>(),
                          std::back_inserter(*logits));
    }
    const auto read = totals.to_vector<float>();
    sums = {sums.loss + read[0], sums.accuracy + read[1]};
  }
  return sums;
}

std::vector<float> Replica::logits(Samples& samples, std::span<const uint32_t> indices) {
  std::vector<float> all;
  evaluate(samples, indices, &all);
  return all;
}

}  // namespace raylite
