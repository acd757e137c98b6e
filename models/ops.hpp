#pragma once

#include <array>
#include <optional>
#include <variant>

#include "models/model.hpp"
#include "models/optimizer.hpp"

/// The operations that a step is made of. Each names the values that it reads and writes; `none` marks an absent one.
namespace raylite::ops {

using ValueId = int;
inline constexpr ValueId none = -1;

/// A window that slides over NHWC images.
struct Window {
  Extent input = 0;
  Extent size = 0;
  Extent strides = 1;
  Extent padding = 0;  ///< Above and to the left. The rest follows from `output`.
  Extent output = 0;
  int channels = 0;  ///< Of the input.

  /// The input with all the padding that a window touches.
  Extent padded() const {
    return {std::max(input.height + padding.height, (output.height - 1) * strides.height + size.height),
            std::max(input.width + padding.width, (output.width - 1) * strides.width + size.width)};
  }
};

/// What is done to a result on its way out: a bias for each channel, then ReLU.
struct Epilogue {
  ValueId bias = none;
  bool relu = false;
};

/// The batch's pixels, as real numbers.
struct LoadSamples {
  float scale;
  ValueId output;
  auto reads() const { return std::array{none}; }
  auto writes() const { return std::array{output}; }
};

struct Convolve {
  Window window;
  int filters;
  ValueId input, kernel, output;
  Epilogue epilogue;
  auto reads() const { return std::array{input, kernel, epilogue.bias}; }
  auto writes() const { return std::array{output}; }
};

struct Multiply {
  int inputs, units;
  ValueId input, kernel, output;
  Epilogue epilogue;
  auto reads() const { return std::array{input, kernel, epilogue.bias}; }
  auto writes() const { return std::array{output}; }
};

struct Activate {
  int channels;
  ValueId input, output;
  Epilogue epilogue;
  auto reads() const { return std::array{input, epilogue.bias}; }
  auto writes() const { return std::array{output}; }
};

struct MaxPool {
  Window window;
  ValueId input, output;
  ValueId winners;  ///< For each output, the byte that says which cell of its window it came from.
  Epilogue epilogue;
  auto reads() const { return std::array{input, epilogue.bias}; }
  auto writes() const { return std::array{output, winners}; }
};

/// Its own gradient, since the same seed and stream give the same mask.
struct Drop {
  float rate;
  uint64_t seed;
  uint32_t stream;
  ValueId input, output;
  auto reads() const { return std::array{input}; }
  auto writes() const { return std::array{output}; }
};

/// Softmax cross-entropy against the batch's labels. It starts the backward pass, if there is one.
struct Score {
  int classes;
  ValueId logits;
  ValueId totals;  ///< The weighted sums of the losses and of the right answers. Evaluation adds to them.
  ValueId logits_gradient = none;
  auto reads() const { return std::array{logits}; }
  auto writes() const { return std::array{totals, logits_gradient}; }
};

struct MaxPoolGradient {
  Window window;
  ValueId output_gradient, winners, input_gradient;
  auto reads() const { return std::array{output_gradient, winners}; }
  auto writes() const { return std::array{input_gradient}; }
};

struct ConvolveGradient {
  Window window;
  int filters;
  ValueId output_gradient, input, kernel, input_gradient, kernel_gradient;
  /// If set, `output_gradient` is that of this pool over the convolution's output.
  std::optional<Window> pool;
  ValueId winners = none;
  auto reads() const { return std::array{output_gradient, input, kernel, winners}; }
  auto writes() const { return std::array{input_gradient, kernel_gradient}; }
};

struct MultiplyGradient {
  int inputs, units;
  ValueId output_gradient, input, kernel, input_gradient, kernel_gradient;
  auto reads() const { return std::array{output_gradient, input, kernel}; }
  auto writes() const { return std::array{input_gradient, kernel_gradient}; }
};

struct ActivateGradient {
  int channels;
  ValueId output_gradient;
  ValueId relu_output;
  ValueId input_gradient, bias_gradient;
  auto reads() const { return std::array{output_gradient, relu_output}; }
  auto writes() const { return std::array{input_gradient, bias_gradient}; }
};

/// Adds `from` to `to`, and zeroes it.
struct Drain {
  ValueId from, to;
  auto reads() const { return std::array{from, to}; }
  auto writes() const { return std::array{from, to}; }
};

/// Copies numbers into another type.
struct Convert {
  ValueId from, to;
  auto reads() const { return std::array{from}; }
  auto writes() const { return std::array{to}; }
};

/// The only op that changes lasting state. It does nothing unless all gradients are finite.
struct Update {
  Adam optimizer;
  ValueId gradients, weights, slots;
  auto reads() const { return std::array{gradients, weights, slots}; }
  auto writes() const { return std::array{weights, slots}; }
};

using Op = std::variant<LoadSamples, Convolve, Multiply, Activate, MaxPool, Drop, Score, MaxPoolGradient,
                        ConvolveGradient, MultiplyGradient, ActivateGradient, Drain, Convert, Update>;

}  // namespace raylite::ops
