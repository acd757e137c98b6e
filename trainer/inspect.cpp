#include "trainer/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace raylite::trainer {

Event inspect(const std::vector<Tensor>& tensors, const std::string& name) {
  std::vector<std::string> names;
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  if (name.empty()) return Event("reply").set("names", join(names, "\n"));
  const auto tensor = std::ranges::find(tensors, name, &Tensor::name);
  if (tensor == tensors.end())
    return Event("refusal").set("message", fmt::format("there is no weight '{}'; {}", name, suggest(name, names)));

  const Floats& values = tensor->values;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const auto [least, most] = std::ranges::minmax(values);
  return Event("reply")
      .set("shape", describe(tensor->shape))
      .set("mean", mean)
      .set("std", std::sqrt(squares / count))
      .set("min", double{least})
      .set("max", double{most});
}

}  // namespace raylite::trainer
