// Each kind of layer, as ops.

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "models/batch_norm.hpp"
#include "models/builder.hpp"

namespace raylite::graph {
namespace {

using ops::none;
using Operands = std::vector<Operand>;

/// A byte names the winner.
constexpr int max_pool_side = 16;
constexpr int max_pool_cells = max_pool_side * max_pool_side;

Extent pixels_of(const Shape& shape) {
  if (shape.size() != 3) throw UsageError("it takes images, but its input has the shape {}", describe(shape));
  return {shape[0], shape[1]};
}

ops::Window slide(const Shape& input, Extent size, Extent strides, Padding padding, Extent dilation = 1) {
  ops::Window window{pixels_of(input), size, strides, 0, 0, input[2], dilation};
  const auto [least, most] =
      std::minmax({size.height, size.width, strides.height, strides.width, dilation.height, dilation.width});
  if (least < 1 || most > 10'000) throw UsageError("its window, strides and dilation must be from 1 to 10,000");
  const auto along = [&](int length, int reach, int stride) {
    if (padding == Padding::valid) return std::pair(length < reach ? 0 : (length - reach) / stride + 1, 0);
    const int outputs = (length - 1) / stride + 1;
    return std::pair(outputs, std::max(0, (outputs - 1) * stride - length + reach) / 2);
  };
  std::tie(window.output.height, window.padding.height) = along(input[0], window.reach().height, strides.height);
  std::tie(window.output.width, window.padding.width) = along(input[1], window.reach().width, strides.width);
  if (window.output.area() == 0) throw UsageError("its window is larger than its input of {}", describe(input));
  checked_count({window.padded().height, window.padded().width, window.channels});
  return window;
}

Shape shape_after(const ops::Window& window, int channels) {
  return {window.output.height, window.output.width, channels};
}

Operand apply(Builder& b, const maths::Curve& curve, const Operand& x) {
  Operand y = b.rows_of(x.shape);
  b.emit(ops::ApplyCurve{curve, x.id, y.id});
  return y;
}

Operand activate(Builder& b, Operand x, bool with_bias, Activation activation) {
  const ops::Epilogue epilogue{with_bias ? b.parameter("bias", {x.shape.back()}, {}) : none,
                               activation == Activation::relu};
  if (with_bias || epilogue.relu) {
    const ValueId input = std::exchange(x, b.rows_of(x.shape)).id;
    b.emit(ops::Activate{x.shape.back(), input, x.id, epilogue});
  }
  if (activation == Activation::linear || activation == Activation::relu) return x;
  if (b.is_last() && (activation == Activation::softmax || activation == Activation::sigmoid)) {
    if (element_count(x.shape) != static_cast<size_t>(x.shape.back()))
      throw UsageError("it must give one score a class, not the shape {}", describe(x.shape));
    b.leave_to_loss(activation);  // Which is more exact from logits.
    return x;
  }
  if (activation == Activation::softmax) throw UsageError("only the last layer can have a softmax");
  if (activation == Activation::relu6) return apply(b, {.kind = Activation::leaky_relu, .slope = 0, .ceiling = 6}, x);
  return apply(b, {.kind = activation, .slope = 0.2F}, x);
}

Operand convolve(Builder& b, const Operand& x, const auto& layer, int filters, int groups, const Shape& kernel_tail) {
  const auto window = slide(x.shape, layer.kernel_size, layer.strides, layer.padding, layer.dilation_rate);
  const ValueId kernel = b.parameter("kernel", {window.size.height, window.size.width, kernel_tail[0], kernel_tail[1]},
                                     Initializer::glorot_uniform());
  const Operand y = b.rows_of(shape_after(window, filters));
  b.emit(ops::Convolve{window, filters, groups, x.id, kernel, y.id});
  return activate(b, y, layer.use_bias, layer.activation);
}

Operand lay(Builder& b, const Conv2D& layer, const Operand& x) {
  const int channels = x.shape.back();
  if (layer.groups < 1 || channels % layer.groups != 0 || layer.filters % layer.groups != 0) {
    throw UsageError("its {} groups must divide its {} channels and its {} filters", layer.groups, channels,
                     layer.filters);
  }
  return convolve(b, x, layer, layer.filters, layer.groups, {channels / layer.groups, layer.filters});
}

/// Its kernel lies in memory just as that of a convolution with a group for each channel.
Operand lay(Builder& b, const DepthwiseConv2D& layer, const Operand& x) {
  const Shape tail{x.shape.back(), layer.depth_multiplier};
  return convolve(b, x, layer, static_cast<int>(checked_count(tail)), x.shape.back(), tail);
}

Operand lay(Builder& b, const Dense& layer, const Operand& x) {
  const int inputs = x.shape.back();
  const int pixels = static_cast<int>(element_count(x.shape)) / inputs;
  const ValueId kernel = b.parameter("kernel", {inputs, layer.units}, Initializer::glorot_uniform());
  Shape shape = x.shape;
  shape.back() = layer.units;
  const Operand y = b.rows_of(shape);
  if (pixels == 1) {
    b.emit(ops::Multiply{inputs, layer.units, x.id, kernel, y.id});
  } else {
    b.emit(ops::Convolve{slide({1, pixels, inputs}, 1, 1, Padding::valid), layer.units, 1, x.id, kernel, y.id});
  }
  return activate(b, y, layer.use_bias, layer.activation);
}

Operand max_pool(Builder& b, const ops::Window& window, const Operand& x) {
  if (window.size.area() > max_pool_cells) throw UsageError("its window is over the limit of {} cells", max_pool_cells);
  Operand y = b.rows_of(shape_after(window, window.channels));
  b.emit(ops::MaxPool{window, x.id, y.id, b.rows_of(y.shape, ElementType::uint8).id});
  return y;
}

Operand average_pool(Builder& b, const ops::Window& window, const Operand& x) {
  checked_count({window.output.area(), window.size.area()});
  Operand y = b.rows_of(shape_after(window, window.channels));
  b.emit(ops::AveragePool{window, false, x.id, y.id});
  return y;
}

Operand lay(Builder& b, const MaxPooling2D& layer, const Operand& x) {
  return max_pool(b, slide(x.shape, layer.pool_size, layer.strides, layer.padding), x);
}

Operand lay(Builder& b, const AveragePooling2D& layer, const Operand& x) {
  return average_pool(b, slide(x.shape, layer.pool_size, layer.strides, layer.padding), x);
}

Operand lay(Builder& b, const GlobalMaxPooling2D& layer, Operand x) {
  while (pixels_of(x.shape) != 1) {
    const Extent size{std::min(x.shape[0], max_pool_side), std::min(x.shape[1], max_pool_side)};
    x = max_pool(b, slide(x.shape, size, size, Padding::same), x);
  }
  return layer.keepdims ? x : Operand{x.id, {x.shape[2]}};
}

Operand lay(Builder& b, const GlobalAveragePooling2D& layer, const Operand& x) {
  const Operand y = average_pool(b, slide(x.shape, pixels_of(x.shape), 1, Padding::valid), x);
  return layer.keepdims ? y : Operand{y.id, {y.shape[2]}};
}

Operand lay(Builder& b, const BatchNormalization& layer, const Operand& x) {
  if (layer.axis != -1 && layer.axis != std::ssize(x.shape))
    throw UsageError("axis = {} is not supported; only the last is", layer.axis);
  if (!(layer.epsilon > 0 && layer.momentum >= 0 && layer.momentum <= 1))
    throw UsageError("its epsilon must be positive, and its momentum from 0 to 1");
  const int channels = x.shape.back();
  const ValueId gamma = layer.scale ? b.parameter("gamma", {channels}, Initializer::constant(1)) : none;
  const ValueId beta = layer.center ? b.parameter("beta", {channels}, {}) : none;
  const auto mean = b.statistic("moving_mean", channels, 0, layer.momentum);
  const auto variance = b.statistic("moving_variance", channels, 1, layer.momentum);
  const ValueId sums = mean.share == none ? none : b.one_for_the_pass(size_t{2} * channels);
  const ValueId table = b.one_for_the_pass(size_t{maths::NormTable::rows} * channels);
  const ops::Calibrate calibrate{channels,
                                 static_cast<int>(element_count(x.shape)) / channels,
                                 static_cast<float>(layer.epsilon),
                                 sums,
                                 gamma,
                                 beta,
                                 mean.moving,
                                 variance.moving,
                                 table,
                                 mean.share,
                                 variance.share};
  if (sums == none) {
    b.emit_first(calibrate);
  } else {
    b.emit(ops::SumChannels{channels, x.id, mean.moving, none, sums});
    b.emit(calibrate);
  }
  Operand y = b.rows_of(x.shape);
  b.emit(ops::Normalize{channels, x.id, table, y.id});
  return y;
}

Operand lay(Builder& b, const Dropout& layer, const Operand& x) {
  const auto rate = static_cast<float>(layer.rate);
  if (!(rate >= 0 && rate < 1)) throw UsageError("its rate must be from 0 up to 1, not {}", layer.rate);
  if (!b.options().training || rate == 0) return x;
  Operand y = b.rows_of(x.shape);
  b.emit(ops::Drop{rate, b.options().seed, b.layer_number(), x.id, y.id});
  return y;
}

Operand lay(Builder&, const Flatten&, const Operand& x) { return {x.id, {static_cast<int>(element_count(x.shape))}}; }

Operand lay(Builder&, const Reshape& layer, const Operand& x) {
  Shape shape = layer.target_shape;
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    *free = static_cast<int>(element_count(x.shape) / checked_count(shape));
  }
  if (shape.empty() || checked_count(shape) != element_count(x.shape))
    throw UsageError("{} cannot become {}", describe(x.shape), describe(layer.target_shape));
  return {x.id, shape};
}

Operand lay(Builder& b, const ZeroPadding2D& layer, const Operand& x) {
  const auto& [before, after] = layer;
  const auto [least, most] = std::minmax({before.height, before.width, after.height, after.width});
  if (least < 0 || most > 10'000) throw UsageError("its padding must be from 0 to 10,000");
  const Extent pixels = pixels_of(x.shape);
  Operand y =
      b.rows_of({pixels.height + before.height + after.height, pixels.width + before.width + after.width, x.shape[2]});
  b.emit(ops::Paste{{pixels, x.shape[2]}, {pixels_of(y.shape), x.shape[2]}, {before, 0}, true, x.id, y.id});
  return y;
}

Operand lay(Builder& b, const Rescaling& layer, const Operand& x) {
  return apply(b, {Activation::linear, static_cast<float>(layer.scale), static_cast<float>(layer.offset)}, x);
}

Operand lay(Builder& b, const ReLU& layer, const Operand& x) {
  if (!layer.max_value && layer.negative_slope == 0 && layer.threshold == 0)
    return activate(b, x, false, Activation::relu);
  return apply(b,
               {Activation::leaky_relu, static_cast<float>(layer.negative_slope), 0,
                static_cast<float>(layer.threshold), static_cast<float>(layer.max_value.value_or(INFINITY))},
               x);
}

Operand lay(Builder& b, const Embeddings& layer, const Operand&) {
  const auto [tables, lookups] = b.tables(layer);
  int64_t width = 0;
  for (const ops::Lookup& lookup : lookups) width = std::max(width, int64_t{lookup.column} + lookup.width);
  Operand y = b.rows_of({static_cast<int>(width)});
  const std::vector<int>& slots = b.options().id_slots;
  b.emit(ops::Embed{lookups, static_cast<uint32_t>(std::reduce(slots.begin(), slots.end())), tables, y.id});
  return y;
}

Operand lay(Builder& b, Activation activation, const Operand& x) { return activate(b, x, false, activation); }

Operand combine(Builder& b, bool multiplies, Operands inputs) {
  std::ranges::stable_sort(inputs, std::greater(),
                           [](const Operand& x) { return std::pair(element_count(x.shape), x.shape.size()); });
  Operand total = inputs[0];
  for (const Operand& x : std::span(inputs).subspan(1)) {
    const bool is_one_pixel =
        x.shape.back() == total.shape.back() && element_count(x.shape) == static_cast<size_t>(x.shape.back());
    if (x.shape != total.shape && !is_one_pixel)
      throw UsageError("its inputs are {} and {}", describe(total.shape), describe(x.shape));
    const ValueId left = std::exchange(total, b.rows_of(total.shape)).id;
    b.emit(ops::Combine{multiplies, left, x.id, total.id});
  }
  return total;
}

Operand merge(Builder& b, const Add&, const Operands& inputs) { return combine(b, false, inputs); }
Operand merge(Builder& b, const Multiply&, const Operands& inputs) { return combine(b, true, inputs); }

Operand merge(Builder& b, const Concatenate& layer, const Operands& inputs) {
  Shape joined = inputs[0].shape;
  const auto axis = layer.axis < 0 ? layer.axis + std::ssize(joined) : layer.axis - 1;
  if (axis < 0 || axis >= std::ssize(joined))
    throw UsageError("axis = {} does not suit inputs of {}", layer.axis, describe(joined));
  // All before the axis counts as pixels, and all from it on as channels.
  const auto box_of = [&](const Shape& shape) {
    const auto channels = static_cast<int>(element_count({shape.begin() + axis, shape.end()}));
    return ops::Box{{1, static_cast<int>(element_count(shape)) / channels}, channels};
  };
  int64_t length = 0;
  for (const Operand& x : inputs) {
    if (x.shape.size() == joined.size()) length += joined[axis] = x.shape[axis];
    if (x.shape != joined) throw UsageError("its inputs are {} and {}", describe(inputs[0].shape), describe(x.shape));
  }
  joined[axis] = static_cast<int>(std::min<int64_t>(length, INT32_MAX));
  Operand y = b.rows_of(joined);
  for (int first = 0; const Operand& x : inputs) {
    b.emit(ops::Paste{box_of(x.shape), box_of(joined), {0, first}, false, x.id, y.id});
    first += box_of(x.shape).channels;
  }
  return y;
}

}  // namespace

Operand lay(Builder& builder, const Operands& inputs) {
  const auto lay_kind = [&](const auto& layer) {
    if constexpr (requires { merge(builder, layer, inputs); }) {
      return merge(builder, layer, inputs);
    } else {
      if (inputs.size() != 1) throw UsageError("it takes one input, not {}", inputs.size());
      return lay(builder, layer, inputs[0]);
    }
  };
  return std::visit(lay_kind, builder.layer().kind);
}

}  // namespace raylite::graph
