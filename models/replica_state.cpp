// What a replica keeps from step to step: how it starts, and how it is read and replaced.

#include "models/replica.hpp"

#include <fmt/core.h>

#include "base/device/buffer.hpp"

namespace raylite {
namespace {

using Parameters = std::vector<graph::Parameter>;

std::string slot_prefix(int index) { return fmt::format("optimizer/{}/", index); }

Elements part_of(const Elements& flat, const graph::Parameter& parameter) {
  return flat.slice(parameter.offset, element_count(parameter.shape));
}

std::vector<Tensor> read(const Elements& flat, const Parameters& parameters) {
  // One mapping of huge pages, as faulting in small ones takes longer than the copy.
  const auto copy = std::make_shared<const Buffer>(flat.bytes());
  std::vector<Tensor> tensors;
  for (const graph::Parameter& parameter : parameters) {
    if (parameter.offset + parameter.padded_size() > flat.count) continue;
    const Elements part = part_of(flat, parameter);
    const std::span values = copy->as<float>().subspan(parameter.offset, part.count);
    part.device->download(values.data(), part.data, part.bytes());
    tensors.push_back({parameter.name, parameter.shape, {values, copy}});
  }
  return tensors;
}

void write(const Elements& flat, const Parameters& parameters, const std::vector<Tensor>& tensors,
           std::string_view fresh = {}) {
  for (const auto& [parameter, tensor] : graph::match(parameters, tensors, fresh))
    part_of(flat, *parameter).assign(tensor->values.data());
}

}  // namespace

void Replica::assign_optimizers(const ReplicaOptions& options) {
  optimizers_ = {options.optimizer};
  for (const auto& [prefix, optimizer] : options.groups) {
    for (graph::Parameter& parameter : table_.parameters) {
      if (parameter.name.starts_with(prefix)) parameter.group = optimizers_.size();
    }
    optimizers_.push_back(optimizer);
  }
  for (const graph::Parameter& parameter : table_.parameters) slot_count_ = std::max(slot_count_, slots_of(parameter));
}

int Replica::slots_of(const graph::Parameter& parameter) const {
  const bool is_optimized = parameter.role == graph::Role::trained || parameter.role == graph::Role::table;
  return is_optimized ? maths::UpdateRule(optimizers_[parameter.group]).slots() : 0;
}

Parameters Replica::parameters_with_slot(int index) const {
  Parameters parameters = table_.parameters;
  std::erase_if(parameters, [&](const graph::Parameter& parameter) { return slots_of(parameter) <= index; });
  return parameters;
}

void Replica::initialize(const ReplicaOptions& options) {
  const auto fresh = UpdateState::fresh(options.arithmetic.precision == ElementType::float16);
  device_.upload(memory_.update, &fresh, sizeof fresh);
  if (options.will_be_loaded) return;
  for (uint64_t item = 0; const graph::Parameter& parameter : table_.parameters) {
    std::vector<float> values(element_count(parameter.shape));
    parameter.initializer.fill(values, parameter.shape, options.seed, item++);
    part_of(weights(), parameter).assign(values.data());
    if (const float start = maths::UpdateRule(optimizers_[parameter.group]).first_slot();
        start != 0 && slots_of(parameter) > 0)
      part_of(slot(0), parameter).assign(std::vector(values.size(), start).data());
  }
}

UpdateState Replica::update_state() const {
  UpdateState state;
  device_.download(&state, memory_.update, sizeof state);
  return state;
}

void Replica::set_update_state(UpdateState update) {
  update.scales_loss = update_state().scales_loss;
  device_.upload(memory_.update, &update, sizeof update);
}

std::vector<Tensor> Replica::tensors(const Elements& flat) const { return read(flat, table_.parameters); }

std::vector<Tensor> Replica::state() const {
  std::vector<Tensor> all = tensors(weights());
  for (int index = 0; index < slot_count_; ++index)
    add_prefixed(all, slot_prefix(index), read(slot(index), parameters_with_slot(index)));
  return all;
}

void Replica::load(const std::vector<Tensor>& tensors, std::string_view fresh) {
  write(weights(), table_.parameters, tensors, fresh);
}

void Replica::load_state(std::vector<Tensor> tensors) {
  for (int index = 0; index < slot_count_; ++index)
    write(slot(index), parameters_with_slot(index), take_prefixed(tensors, slot_prefix(index)));
  load(tensors);
}

std::vector<Elements> Replica::state_buffers() const {
  return {weights(),
          slots(),
          {reinterpret_cast<std::byte*>(memory_.update), sizeof(UpdateState), ElementType::uint8, device_}};
}

}  // namespace raylite
