#pragma once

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

/// A named array in Keras's layout.
struct Tensor {
  std::string name;
  Shape shape;
  std::vector<float> values;
};

/// "conv2d" for "conv2d/kernel".
inline std::string_view layer_of(std::string_view tensor_name) { return tensor_name.substr(0, tensor_name.rfind('/')); }

/// These two keep several sets of tensors in one list.
void add_prefixed(std::vector<Tensor>& all, const std::string& prefix, std::vector<Tensor> more);
std::vector<Tensor> take_prefixed(std::vector<Tensor>& all, const std::string& prefix);

}  // namespace raylite
