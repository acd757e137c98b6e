#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

/// Layers with Keras's names, options and defaults.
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

enum class Activation : uint8_t { linear, relu, softmax };
enum class Padding : uint8_t { valid, same };

struct Conv2D {
  int filters = 0;
  Extent kernel_size = 0;
  Activation activation = Activation::linear;
  Extent strides = 1;
  Padding padding = Padding::valid;
  bool use_bias = true;
  bool operator==(const Conv2D&) const = default;
};

struct MaxPooling2D {
  Extent pool_size = 2;
  Extent strides = pool_size;
  Padding padding = Padding::valid;
  bool operator==(const MaxPooling2D&) const = default;
};

struct Dense {
  int units = 0;
  Activation activation = Activation::linear;
  bool use_bias = true;
  bool operator==(const Dense&) const = default;
};

struct Dropout {
  float rate = 0;
  bool operator==(const Dropout&) const = default;
};

struct Flatten {
  bool operator==(const Flatten&) const = default;
};

using LayerKind = std::variant<Conv2D, MaxPooling2D, Dense, Dropout, Flatten, Activation>;

struct Layer {
  LayerKind kind;
  std::string name;  ///< Empty for the name that Keras would give it.

  template <class Kind>
    requires std::is_constructible_v<LayerKind, Kind>
  Layer(Kind kind, std::string name = {})  // NOLINT(google-explicit-constructor)
      : kind(kind), name(std::move(name)) {}
};

/// A classifier. Its last layer gives one score a class, with or without a softmax.
struct Model {
  Shape input;  ///< Of one sample; for images, height, width and channels.
  std::vector<Layer> layers;
};

/// A named array in Keras's layout.
struct Tensor {
  std::string name;
  Shape shape;
  std::vector<float> values;
};

}  // namespace raylite
