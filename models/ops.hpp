#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "models/maths.hpp"
#include "models/preprocess.hpp"
#include "models/update_rule.hpp"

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
  Extent dilation = 1;

  /// From its first cell to its last.
  Extent reach() const { return {(size.height - 1) * dilation.height + 1, (size.width - 1) * dilation.width + 1}; }

  /// The input with all the padding that a window touches.
  Extent padded() const {
    return {std::max(input.height + padding.height, (output.height - 1) * strides.height + reach().height),
            std::max(input.width + padding.width, (output.width - 1) * strides.width + reach().width)};
  }

  /// How many cells of that output's window are not padding.
  constexpr int cells_inside(int y, int x) const {
    const int top = y * strides.height - padding.height;
    const int left = x * strides.width - padding.width;
    return (std::min(top + size.height, input.height) - std::max(top, 0)) *
           (std::min(left + size.width, input.width) - std::max(left, 0));
  }
};

/// A size or a place in a sample.
struct Box {
  Extent pixels = 0;
  int channels = 0;

  constexpr int index(int y, int x, int channel) const { return (y * pixels.width + x) * channels + channel; }
};

/// What is done to a result on its way out: a bias for each channel, then ReLU.
struct Epilogue {
  ValueId bias = none;
  bool relu = false;
  float ceiling = INFINITY;  ///< Of ReLU. Only `relu_with_ceiling` sets it.
};

/// The batch's pixels, as real numbers.
struct LoadSamples {
  Preprocess preprocess;
  ValueId output;
  auto reads() const { return std::array{none}; }
  auto writes() const { return std::array{output}; }
};

/// One table's part in a layer of embeddings.
struct Lookup {
  uint32_t table;         ///< Among the model's that are trained.
  uint32_t first_weight;  ///< From the layer's first.
  uint32_t width;
  uint32_t column;             ///< Of the output.
  uint32_t first_slot, slots;  ///< Among a sample's ids. Those that it has no use for come last, and are negative.
  bool averages;

  struct Ids {
    uint32_t count;
    float share;
  };
  RAYLITE_EVERYWHERE Ids ids_in(const int32_t* sample) const {
    uint32_t count = 0;
    while (count < slots && sample[first_slot + count] >= 0) ++count;
    return {count, averages && count > 1 ? 1 / static_cast<float>(count) : 1};
  }
};

struct Embed {
  std::vector<Lookup> lookups;
  uint32_t ids_per_sample;
  ValueId tables, output;
  auto reads() const { return std::array{tables}; }
  auto writes() const { return std::array{output}; }
};

struct Convolve {
  Window window;
  int filters;
  int groups;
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

/// The mean of each window's cells, padding left out. Turned round, it is its own gradient.
struct AveragePool {
  Window window;
  bool is_turned;
  ValueId input, output;
  auto reads() const { return std::array{input}; }
  auto writes() const { return std::array{output}; }
};

/// With `output_gradient`, it gives the input's gradient instead.
struct ApplyCurve {
  maths::Curve curve;
  ValueId input, output;
  ValueId output_gradient = none;
  auto reads() const { return std::array{input, output_gradient}; }
  auto writes() const { return std::array{output}; }
};

/// Adds or multiplies. `right` is repeated if it is one pixel.
struct Combine {
  bool multiplies;
  ValueId left, right, output;
  Epilogue epilogue;
  auto reads() const { return std::array{left, right, epilogue.bias}; }
  auto writes() const { return std::array{output}; }
};

/// Sums each sample's pixels, times those of any `factor`, into one.
struct SumPixels {
  ValueId input, factor, output;
  auto reads() const { return std::array{input, factor}; }
  auto writes() const { return std::array{output}; }
};

/// Copies a sample into one of another size, at a place that may lie outside it. This pads, crops, joins and splits.
struct Paste {
  Box from, to, at;
  bool zeroes_the_rest;
  ValueId input, output;
  auto reads() const { return std::array{input}; }
  auto writes() const { return std::array{output}; }
};

/// For each channel, over the whole pass: Σf and Σf × (input − centre). Without a `factor`, f is that difference.
struct SumChannels {
  int channels;
  ValueId input, centre, factor, sums;
  auto reads() const { return std::array{input, centre, factor}; }
  auto writes() const { return std::array{sums}; }
};

/// Fills a batch normalization's table; see batch_norm.hpp.
struct Calibrate {
  int channels, pixels;
  float epsilon;
  ValueId sums, gamma, beta, moving_mean, moving_variance, table, mean_share, variance_share;
  auto reads() const { return std::array{sums, gamma, beta, moving_mean, moving_variance}; }
  auto writes() const { return std::array{table, mean_share, variance_share}; }
};

struct Normalize {
  int channels;
  ValueId input, table, output;
  Epilogue epilogue;
  auto reads() const { return std::array{input, table, epilogue.bias}; }
  auto writes() const { return std::array{output}; }
};

/// The loss against the batch's labels. It starts the backward pass, if there is one.
struct Score {
  Loss loss;
  int outputs;
  ValueId logits;
  ValueId totals;       ///< The weighted sums of the losses and of the right answers. Evaluation adds to them.
  ValueId kept_logits;  ///< A copy in float32, for the host.
  ValueId logits_gradient = none;
  auto reads() const { return std::array{logits}; }
  auto writes() const { return std::array{totals, kept_logits, logits_gradient}; }
};

/// Adds the pass's share of a regularizer to the loss in `target`; or its slope, if that is the weights' gradient.
struct Regularize {
  maths::Penalty penalty;
  bool is_gradient;
  ValueId weights, target;
  auto reads() const { return std::array{weights, target}; }
  auto writes() const { return std::array{target}; }
};

struct CalibrateGradient {
  int channels, pixels;
  ValueId sums, table, gamma_gradient, beta_gradient;
  auto reads() const { return std::array{sums, table}; }
  auto writes() const { return std::array{table, gamma_gradient, beta_gradient}; }
};

struct NormalizeGradient {
  int channels;
  ValueId output_gradient;
  ValueId input;  ///< Absent where the moving statistics were used, since they do not depend on it.
  ValueId table, input_gradient;
  auto reads() const { return std::array{output_gradient, input, table}; }
  auto writes() const { return std::array{input_gradient}; }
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
  int groups;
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
  bool ignores_zeros = false;  ///< Where the input is zero, its gradient may be too.
  auto reads() const { return std::array{output_gradient, input, kernel}; }
  auto writes() const { return std::array{input_gradient, kernel_gradient}; }
};

struct ActivateGradient {
  int channels;
  ValueId output_gradient;
  ValueId relu_output;
  ValueId input_gradient, bias_gradient;
  float ceiling = INFINITY;
  auto reads() const { return std::array{output_gradient, relu_output}; }
  auto writes() const { return std::array{input_gradient, bias_gradient}; }
};

/// Adds to the touched rows' gradients, which this next op zeroes once a step.
struct EmbedGradient {
  std::vector<Lookup> lookups;
  uint32_t ids_per_sample;
  ValueId output_gradient, row_gradients;
  auto reads() const { return std::array{output_gradient}; }
  auto writes() const { return std::array{row_gradients}; }
};

struct ClearRows {
  ValueId row_gradients;
  auto reads() const { return std::array{none}; }
  auto writes() const { return std::array{row_gradients}; }
};

/// Overwrites a table's touched rows.
struct PlaceRows {
  uint32_t table, width;
  ValueId values, weights;
  auto reads() const { return std::array{values}; }
  auto writes() const { return std::array{weights}; }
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

// Only the rest change lasting state, and only if this one finds all gradients finite.
struct BeginUpdate {
  ValueId gradients, row_gradients;
  auto reads() const { return std::array{gradients, row_gradients}; }
  auto writes() const { return std::array{none}; }
};

struct ClipNorm {
  float limit;
  ValueId gradients;
  auto reads() const { return std::array{gradients}; }
  auto writes() const { return std::array{gradients}; }
};

struct Optimize {
  maths::UpdateRule rule;
  uint32_t group;
  ValueId gradients, weights;
  ValueId slots;  ///< The first. Each is laid out as the weights.
  size_t slot_stride;
  auto reads() const { return std::array{gradients, weights, slots}; }
  auto writes() const { return std::array{weights, slots}; }
};

/// Leaves the rows that the step did not touch as they are, with their slots.
struct OptimizeRows {
  Optimize optimize;
  uint32_t table, width;
  auto reads() const { return optimize.reads(); }
  auto writes() const { return optimize.writes(); }
};

struct MoveAverage {
  float momentum;
  ValueId value, average;
  auto reads() const { return std::array{value, average}; }
  auto writes() const { return std::array{average}; }
};

using Op = std::variant<LoadSamples, Embed, Convolve, Multiply, Activate, MaxPool, Drop, AveragePool, ApplyCurve,
                        Combine, SumPixels, Paste, SumChannels, Calibrate, Normalize, Score, Regularize,
                        CalibrateGradient, NormalizeGradient, MaxPoolGradient, ConvolveGradient, MultiplyGradient,
                        ActivateGradient, EmbedGradient, ClearRows, PlaceRows, Drain, Convert, BeginUpdate, ClipNorm,
                        Optimize, OptimizeRows, MoveAverage>;

}  // namespace raylite::ops
