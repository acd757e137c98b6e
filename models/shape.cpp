#include "models/shape.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <numeric>

namespace raylite {

size_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

std::string describe(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "×")); }

Floats::Floats(std::vector<float> numbers) {
  const auto held = std::make_shared<const std::vector<float>>(std::move(numbers));
  *this = Floats(*held, held);
}

void add_prefixed(std::vector<Tensor>& all, const std::string& prefix, std::vector<Tensor> more) {
  for (Tensor& tensor : more) all.emplace_back(std::move(tensor)).name.insert(0, prefix);
}

std::vector<Tensor> take_prefixed(std::vector<Tensor>& all, const std::string& prefix) {
  const auto first = std::stable_partition(all.begin(), all.end(),
                                           [&](const Tensor& tensor) { return !tensor.name.starts_with(prefix); });
  std::vector<Tensor> taken(std::make_move_iterator(first), std::make_move_iterator(all.end()));
  all.erase(first, all.end());
  for (Tensor& tensor : taken) tensor.name.erase(0, prefix.size());
  return taken;
}

}  // namespace raylite
