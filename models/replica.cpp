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

std::string slot_prefix(size_t index) { return fmt::format("optimizer/{}/", index); }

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
      input_shape_(model.input),
      slot_count_(maths::UpdateRule(options.optimizer).slots()) {
  if (options.batch < 1) throw UsageError("the batch must be at least 1, not {}", options.batch);
  if (const ElementType type = options.arithmetic.precision; type != ElementType::float32 && size_of(type) != 2) {
    throw UsageError("the precision cannot be {}", name_of(type));
  }
  auto [training, table, outputs, shapes] =
      graph::build(model, {options.batch, true, options.preprocess, options.seed, options.loss});
  auto evaluation = graph::build(model, {options.batch, false, options.preprocess, 0, options.loss}).forward;
  table_ = std::move(table);
  outputs_ = outputs;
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
  memory_.learning_rate = allocate<float>(sizeof(float));
  memory_.update = allocate<UpdateState>(sizeof(UpdateState));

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
        make_bucket(backend_->bind(stages, {training, memory_}), first, bucket_end, options.exchange_type));
    bucket_end = first;
  }
  evaluate_ = backend_->bind(evaluation_stages, {evaluation, memory_});
  graph::Graph update = graph::build_update(table_, options.optimizer);
  update_ = backend_->bind(backend_->lower(update), {update, memory_});
  initialize(options);
}

void Replica::initialize(const ReplicaOptions& options) {
  const auto fresh = UpdateState::fresh(options.arithmetic.precision == ElementType::float16);
  device_.upload(memory_.update, &fresh, sizeof fresh);
  const auto fill = [&](const Elements& target, const Initializer& initializer, const Shape& shape, uint64_t item) {
    std::vector<float> values(target.count);
    initializer.fill(values, shape, options.seed, item);
    device_.upload(target.data, values.data(), target.bytes());
  };
  for (uint64_t item = 0; const graph::Parameter& parameter : table_.parameters) {
    fill(weights().slice(parameter.offset, element_count(parameter.shape)), parameter.initializer, parameter.shape,
         item++);
  }
  if (const float start = maths::UpdateRule(options.optimizer).first_slot(); start != 0)
    fill(slot(0), Initializer::constant(start), {}, 0);
}

Elements Replica::region(Region region, size_t count) const {
  return {memory_.regions.at(static_cast<size_t>(region)), count, ElementType::float32, device_};
}

void Replica::allocate(Region region, size_t bytes, Device::Use use) {
  memory_.regions.at(static_cast<size_t>(region)) = allocations_.emplace_back(device_.allocate(bytes, use)).get();
}

graph::Launch Replica::bind_op(std::vector<graph::Value> values, const graph::Op& op) {
  return backend_->bind(std::array{graph::Stage{op}}, {{.values = std::move(values)}, memory_});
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
  if (samples.largest_label() >= outputs_.classes()) {
    throw Error("the data has the label {}, but the model's outputs stand for the labels 0 to {}",
                samples.largest_label(), outputs_.classes() - 1);
  }
}

void Replica::begin_pass(Samples& samples, const Batch& batch) {
  check(samples);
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
  // An empty batch takes one pass too, which zeroes the gradients.
  for (size_t first = 0; first == 0 || first < batch.indices.size(); first += pass_size_) {
    if (first > 0) set_aside_();
    const auto indices = batch.indices.subspan(first, std::min(pass_size_, batch.indices.size() - first));
    begin_pass(samples, {indices, batch.global_size, batch.position + first});
    for (const Bucket& bucket : buckets_) {
      bucket.launch();
      if (is_one_pass) hand_over(bucket);
    }
  }
  if (is_one_pass) return;
  take_back_();
  is_accumulating_ = false;
  // Other workers may have taken one pass, so the slices must be the same.
  std::ranges::for_each(buckets_, hand_over);
}

void Replica::apply(float learning_rate) {
  device_.upload(memory_.learning_rate, &learning_rate, sizeof learning_rate);
  if (decompress_) decompress_();
  update_();
}

Scores Replica::training_scores() const {
  const auto scores = gradients().slice(table_.reduced_size, graph::score_count).to_vector<float>();
  return {scores[0], scores[1]};
}

size_t Replica::evaluate_pass(Samples& samples, std::span<const uint32_t>& indices) {
  const size_t rows = std::min(pass_size_, indices.size());
  begin_pass(samples, {.indices = indices.first(rows), .global_size = 1});
  evaluate_();
  indices = indices.subspan(rows);
  return rows;
}

Scores Replica::evaluate(Samples& samples, std::span<const uint32_t> indices) {
  const Elements totals = region(Region::evaluation, graph::score_count);
  Scores sums;
  while (!indices.empty()) {
    device_.upload(totals.data, std::array<float, graph::score_count>{}.data(), totals.bytes());
    for (size_t pass = 0; pass < passes_between_readings && !indices.empty(); ++pass) evaluate_pass(samples, indices);
    const auto read = totals.to_vector<float>();
    sums = {sums.loss + read[0], sums.accuracy + read[1]};
  }
  return sums;
}

std::vector<float> Replica::logits(Samples& samples, std::span<const uint32_t> indices) {
  std::vector<float> all;
  while (!indices.empty()) {
    const size_t rows = evaluate_pass(samples, indices);
    std::ranges::copy(region(Region::evaluation, 0).slice(graph::score_count, rows * outputs_.count).to_vector<float>(),
                      std::back_inserter(all));
  }
  return all;
}

UpdateState Replica::update_state() const {
  UpdateState state;
  device_.download(&state, memory_.update, sizeof state);
  return state;
}

std::vector<Tensor> Replica::tensors(const Elements& flat) const {
  std::vector<Tensor> tensors;
  for (const graph::Parameter& parameter : table_.parameters) {
    if (parameter.offset + parameter.padded_size() > flat.count) continue;
    tensors.push_back({parameter.name, parameter.shape,
                       flat.slice(parameter.offset, element_count(parameter.shape)).to_vector<float>()});
  }
  return tensors;
}

std::vector<Tensor> Replica::state() const {
  std::vector<Tensor> all = tensors(weights());
  for (size_t index = 0; index < slot_count_; ++index) add_prefixed(all, slot_prefix(index), tensors(slot(index)));
  return all;
}

std::vector<Elements> Replica::state_buffers() const {
  return {weights(),
          slots(),
          {reinterpret_cast<std::byte*>(memory_.update), sizeof(UpdateState), ElementType::uint8, device_}};
}

void Replica::load(const std::vector<Tensor>& tensors, std::string_view fresh) { load_into(weights(), tensors, fresh); }

void Replica::load_state(std::vector<Tensor> tensors) {
  for (size_t index = 0; index < slot_count_; ++index)
    load_into(slot(index), take_prefixed(tensors, slot_prefix(index)));
  load(tensors);
}

void Replica::set_update_state(UpdateState update) {
  update.scales_loss = update_state().scales_loss;
  device_.upload(memory_.update, &update, sizeof update);
}

void Replica::load_into(const Elements& target, const std::vector<Tensor>& tensors, std::string_view fresh) {
  for (const auto& [parameter, tensor] : table_.match(tensors, target.count, fresh)) {
    device_.upload(target.slice(parameter->offset, 0).data, tensor->values.data(),
                   tensor->values.size() * sizeof(float));
  }
}

}  // namespace raylite
