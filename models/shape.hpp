#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace raylite {

using Shape = std::vector<int>;
size_t element_count(const Shape& shape);
/// "28×28×1"
std::string describe(const Shape& shape);

/// Rows and columns. One number stands for both.
struct Extent {
  int height;
  int width;
  constexpr Extent(int both) : Extent(both, both) {}  // NOLINT(google-explicit-constructor)
  constexpr Extent(int height, int width) : height(height), width(width) {}
  constexpr int area() const { return height * width; }
  constexpr bool contains(int row, int column) const {
    return row >= 0 && row < height && column >= 0 && column < width;
  }
  bool operator==(const Extent&) const = default;
};

/// Numbers that never change, with a share of what holds them, which may be a mapped file. Copies are free.
class Floats : public std::span<const float> {
 public:
  Floats() = default;
  Floats(std::span<const float> numbers, std::shared_ptr<const void> owner) : span(numbers), owner_(std::move(owner)) {}
  Floats(std::vector<float> numbers);  // NOLINT(google-explicit-constructor)

  std::vector<float> to_vector() const { return {begin(), end()}; }
  bool operator==(const Floats& other) const { return std::ranges::equal(*this, other); }

 private:
  std::shared_ptr<const void> owner_;
};

/// A named array in Keras's layout.
struct Tensor {
  std::string name;
  Shape shape;
  Floats values;
};

/// "conv2d" for "conv2d/kernel".
inline std::string_view layer_of(std::string_view tensor_name) { return tensor_name.substr(0, tensor_name.rfind('/')); }

/// These two keep several sets of tensors in one list.
void add_prefixed(std::vector<Tensor>& all, const std::string& prefix, std::vector<Tensor> more);
std::vector<Tensor> take_prefixed(std::vector<Tensor>& all, const std::string& prefix);

}  // namespace raylite
