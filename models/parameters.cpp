#include "models/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "models/cpu/simd.hpp"

namespace raylite::graph {

size_t Parameter::padded_size() const {
  constexpr size_t alignment = 64;
  return (element_count(shape) + alignment - 1) / alignment * alignment;
}

void ParameterTable::lay_out() {
  size_t end = 0;
  for (const auto& [role, size] : {std::pair{Role::trained, &trained_size},
                                   {Role::averaged, &reduced_size},
                                   {Role::table, &changing_size},
                                   {Role::frozen, &flat_size}}) {
    for (Parameter& parameter : parameters) {
      if (parameter.role == role) parameter.offset = std::exchange(end, end + parameter.padded_size());
    }
    *size = end;
  }
  if (flat_size > 2'000'000'000) throw UsageError("the model is over the limit of 2 billion weights");
}

size_t ParameterTable::count() const {
  return count(Role::trained) + count(Role::averaged) + count(Role::table) + count(Role::frozen);
}

size_t ParameterTable::count(Role role) const {
  size_t total = 0;
  for (const Parameter& parameter : parameters) total += parameter.role == role ? element_count(parameter.shape) : 0;
  return total;
}

std::vector<Parameter> ParameterTable::with(Role role) const {
  std::vector<Parameter> found;
  std::ranges::copy_if(parameters, std::back_inserter(found),
                       [&](const Parameter& parameter) { return parameter.role == role; });
  return found;
}

std::vector<std::pair<const Parameter*, const Tensor*>> match(const std::vector<Parameter>& parameters,
                                                              const std::vector<Tensor>& tensors,
                                                              std::string_view fresh) {
  std::vector<std::pair<const Parameter*, const Tensor*>> pairs;
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    const std::string& name = parameter.name;
    if (layer_of(name) == fresh) continue;
    const auto tensor = std::ranges::find(tensors, names.emplace_back(name), &Tensor::name);
    if (tensor == tensors.end()) throw Error("the tensor {} is missing", name);
    if (tensor->shape != parameter.shape || tensor->values.size() != element_count(parameter.shape)) {
      throw Error("the tensor {} is {}, but the model needs {}", name, describe(tensor->shape),
                  describe(parameter.shape));
    }
    if (!cpu::simd::all_finite(tensor->values)) throw Error("the tensor {} holds NaN or infinity", name);
    pairs.emplace_back(&parameter, &*tensor);
  }
  for (const Tensor& tensor : tensors) {
    if (std::ranges::count(names, tensor.name) == 0 && (fresh.empty() || layer_of(tensor.name) != fresh)) {
      throw Error("the model has no tensor {}; {}", tensor.name, suggest(tensor.name, names));
    }
  }
  return pairs;
}

}  // namespace raylite::graph
