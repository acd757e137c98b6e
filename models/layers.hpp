#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "models/shape.hpp"

/// Layers with Keras's names, options and defaults.
namespace raylite {

enum class Activation : uint8_t {
  linear,
  relu,
  softmax,
  sigmoid,
  tanh,
  silu,
  gelu,
  elu,
  selu,
  softplus,
  softsign,
  mish,
  hard_sigmoid,
  hard_silu,
  leaky_relu,
  relu6
};
enum class Padding : uint8_t { valid, same };

struct Conv2D {
  int filters = 0;
  Extent kernel_size = 0;
  Activation activation = Activation::linear;
  Extent strides = 1;
  Padding padding = Padding::valid;
  bool use_bias = true;
  Extent dilation_rate = 1;
  int groups = 1;
};

struct DepthwiseConv2D {
  Extent kernel_size = 0;
  Activation activation = Activation::linear;
  Extent strides = 1;
  Padding padding = Padding::valid;
  bool use_bias = true;
  Extent dilation_rate = 1;
  int depth_multiplier = 1;
};

struct Dense {
  int units = 0;
  Activation activation = Activation::linear;
  bool use_bias = true;
};

struct MaxPooling2D {
  Extent pool_size = 2;
  Extent strides = pool_size;
  Padding padding = Padding::valid;
};

struct AveragePooling2D {
  Extent pool_size = 2;
  Extent strides = pool_size;
  Padding padding = Padding::valid;
};

struct GlobalMaxPooling2D {
  bool keepdims = false;
};

struct GlobalAveragePooling2D {
  bool keepdims = false;
};

struct BatchNormalization {
  double momentum = 0.99;
  double epsilon = 0.001;
  bool center = true;
  bool scale = true;
  int axis = -1;  ///< It must be the last.
};

struct Dropout {
  double rate = 0;
};

struct Flatten {};

struct Reshape {
  Shape target_shape;  ///< One length may be -1.
};

struct ZeroPadding2D {
  Extent before = 1;  ///< Above and to the left.
  Extent after = before;
};

struct Rescaling {
  double scale = 1;
  double offset = 0;
};

struct ReLU {
  std::optional<double> max_value;
  double negative_slope = 0;
  double threshold = 0;
};

/// In these two, an input may also be one pixel, which then stands for all.
struct Add {};
struct Multiply {};

struct Concatenate {
  int axis = -1;
};

/// Not one of Keras's. It ignores its input, and looks up the ids that come with each sample.
struct Embeddings {
  struct Table {
    std::string name;
    int feature = 0;  ///< Whose ids it takes.
    int rows = 0;
    int width = 0;
  };
  std::vector<Table> tables;
  bool sums = false;  ///< All rows, into one. Otherwise each table's mean row lies beside the last's.
};

using LayerKind = std::variant<Conv2D, DepthwiseConv2D, Dense, MaxPooling2D, AveragePooling2D, GlobalMaxPooling2D,
                               GlobalAveragePooling2D, BatchNormalization, Dropout, Flatten, Reshape, ZeroPadding2D,
                               Rescaling, ReLU, Activation, Add, Multiply, Concatenate, Embeddings>;

/// "BatchNormalization"
std::string_view class_name_of(const LayerKind& kind);
/// With its defaults.
std::optional<LayerKind> layer_of_class(std::string_view class_name);

/// The names of its tensors, in Keras's order.
std::vector<std::string> variables_of(const LayerKind& kind);

}  // namespace raylite
