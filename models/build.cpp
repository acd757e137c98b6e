#include "models/build.hpp"

#include <map>
#include <set>

#include "base/error.hpp"
#include "models/maths.hpp"

namespace raylite::graph {
namespace {

constexpr size_t alignment_elements = 64;
/// Kernels index a tensor with 32 bits.
constexpr double max_elements = 2e9;
constexpr int max_pool_cells = 256;
/// Dropout layers take the streams below this one.
constexpr uint32_t initializer_stream = 1U << 31;

size_t checked_count(const Shape& shape, int copies = 1) {
  double count = copies;
  for (const int length : shape) {
    if (length < 1) throw UsageError("it would have the shape {}", describe(shape));
    count *= length;
  }
  if (count > max_elements)
    throw UsageError("{} of shape {} is over the limit of 2 billion numbers", copies, describe(shape));
  return element_count(shape);
}

ops::Window slide(const Shape& input, Extent size, Extent strides, Padding padding) {
  if (input.size() != 3) throw UsageError("it takes images, but its input has the shape {}", describe(input));
  if (std::min({size.height, size.width, strides.height, strides.width}) < 1) {
    throw UsageError("its window and strides must be at least 1");
  }
  const auto along = [&](int length, int window, int stride) {
    if (padding == Padding::valid) return std::pair(length < window ? 0 : (length - window) / stride + 1, 0);
    const int outputs = (length - 1) / stride + 1;
    return std::pair(outputs, std::max(0, (outputs - 1) * stride + window - length) / 2);
  };
  const auto [height, top] = along(input[0], size.height, strides.height);
  const auto [width, left] = along(input[1], size.width, strides.width);
  if (height == 0 || width == 0) throw UsageError("its window is larger than its input of {}", describe(input));
  return {{input[0], input[1]}, size, strides, {top, left}, {height, width}, input[2]};
}

class Builder {
 public:
  Builder(const Shape& input, const BuildOptions& options) : options_(options) {
    built_.forward.rows = options.rows;
    emit(ops::LoadSamples{options.pixel_scale, produce(input)});
  }

  void add(const Layer& layer) {
    name_ = layer.name.empty() ? default_name(layer.kind) : layer.name;
    try {
      if (!names_.insert(name_).second) throw UsageError("another layer has the same name");
      if (has_softmax_) throw UsageError("it follows a softmax, which only the last layer can have");
      std::visit([this](const auto& kind) { append(kind); }, layer.kind);
    } catch (const UsageError& error) {
      throw UsageError("layer '{}': {}", name_, error.what());
    }
  }

  Built finish() {
    if (shape_.size() != 1)
      throw UsageError("the model must end in one score a class, not the shape {}", describe(shape_));
    if (built_.table.parameters.empty()) throw UsageError("the model has no weights to train");
    built_.classes = shape_[0];
    const Value totals = options_.training
                             ? Value{Region::gradients, score_count, built_.table.flat_size * sizeof(float)}
                             : Value{Region::evaluation, score_count};
    emit(ops::Score{built_.classes, current_, built_.forward.add(totals)});
    return std::move(built_);
  }

 private:
  void append(const Conv2D& layer) {
    const auto window = slide(shape_, layer.kernel_size, layer.strides, layer.padding);
    const ValueId kernel = add_kernel({window.size.height, window.size.width, window.channels, layer.filters});
    const ValueId input = current_;
    emit(ops::Convolve{window, layer.filters, input, kernel,
                       produce({window.output.height, window.output.width, layer.filters})});
    activate(layer.use_bias, layer.activation);
  }

  void append(const Dense& layer) {
    if (shape_.size() != 1) throw UsageError("its input has the shape {}; put a Flatten before it", describe(shape_));
    const int inputs = shape_[0];
    const ValueId kernel = add_kernel({inputs, layer.units});
    const ValueId input = current_;
    emit(ops::Multiply{inputs, layer.units, input, kernel, produce({layer.units})});
    activate(layer.use_bias, layer.activation);
  }

  void append(const MaxPooling2D& layer) {
    const auto window = slide(shape_, layer.pool_size, layer.strides, layer.padding);
    if (checked_count({window.size.height, window.size.width}) > max_pool_cells) {
      throw UsageError("its window is over the limit of {} cells", max_pool_cells);
    }
    const ValueId input = current_;
    const ValueId output = produce({window.output.height, window.output.width, window.channels});
    const ValueId winners = built_.forward.add({.elements = element_count(shape_), .type = ElementType::uint8});
    emit(ops::MaxPool{window, input, output, winners});
  }

  void append(const Dropout& layer) {
    if (!(layer.rate >= 0 && layer.rate < 1)) throw UsageError("its rate must be from 0 up to 1, not {}", layer.rate);
    if (!options_.training || layer.rate == 0) return;
    const ValueId input = current_;
    emit(ops::Drop{layer.rate, options_.seed, static_cast<uint32_t>(names_.size()), input, produce(shape_)});
  }

  void append(const Flatten&) { shape_ = {static_cast<int>(element_count(shape_))}; }

  void append(Activation activation) { activate(false, activation); }

  /// A softmax is left to the loss, which is more exact from logits.
  void activate(bool with_bias, Activation activation) {
    has_softmax_ = activation == Activation::softmax;
    const ops::Epilogue epilogue{with_bias ? add_parameter("bias", {shape_.back()}, 0) : ops::none,
                                 activation == Activation::relu};
    if (!with_bias && !epilogue.relu) return;
    const ValueId input = current_;
    emit(ops::Activate{shape_.back(), input, produce(shape_), epilogue});
  }

  /// Glorot's uniform initializer.
  ValueId add_kernel(const Shape& shape) {
    const double inputs = shape[shape.size() - 2];
    const double outputs = shape.back();
    const double taps = static_cast<double>(checked_count(shape)) / (inputs * outputs);
    return add_parameter("kernel", shape, static_cast<float>(std::sqrt(6 / (taps * (inputs + outputs)))));
  }

  ValueId add_parameter(std::string_view variable, const Shape& shape, float initial_limit) {
    auto& [parameters, flat_size] = built_.table;
    const size_t offset = flat_size;
    parameters.push_back({fmt::format("{}/{}", name_, variable), shape, offset, initial_limit});
    flat_size += (element_count(shape) + alignment_elements - 1) / alignment_elements * alignment_elements;
    if (static_cast<double>(flat_size) > max_elements)
      throw UsageError("the model is over the limit of 2 billion weights");
    return built_.forward.add({Region::weights, element_count(shape), offset * sizeof(float)});
  }

  ValueId produce(Shape shape) {
    shape_ = std::move(shape);
    return current_ = built_.forward.add({.elements = checked_count(shape_, options_.rows)});
  }

  void emit(const Op& op) { built_.forward.ops.push_back(op); }

  std::string default_name(const LayerKind& kind) {
    const std::string stem =
        std::array{"conv2d", "max_pooling2d", "dense", "dropout", "flatten", "activation"}.at(kind.index());
    const int earlier = kind_counts_[stem]++;
    return earlier == 0 ? stem : fmt::format("{}_{}", stem, earlier);
  }

  BuildOptions options_;
  Built built_;
  ValueId current_ = ops::none;
  Shape shape_;
  bool has_softmax_ = false;
  std::string name_;
  std::set<std::string> names_;
  std::map<std::string, int> kind_counts_;
};

}  // namespace

size_t ParameterTable::count() const {
  size_t total = 0;
  for (const Parameter& parameter : parameters) total += element_count(parameter.shape);
  return total;
}

std::vector<float> ParameterTable::initial_weights(uint64_t seed) const {
  std::vector<float> weights(flat_size);
  for (size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = parameters[index];
    const size_t count = parameter.initial_limit > 0 ? element_count(parameter.shape) : 0;
    threefry4x32_ctr_t bits{};
    for (uint32_t element = 0; element < count; ++element) {
      if (element % 4 == 0) bits = maths::random_bits(seed, initializer_stream, index, element / 4);
      const auto uniform = static_cast<float>(static_cast<int32_t>(bits[element % 4])) * 0x1p-31F;
      weights[parameter.offset + element] = uniform * parameter.initial_limit;
    }
  }
  return weights;
}

Built build(const Model& model, const BuildOptions& options) {
  if (model.input.empty()) throw UsageError("the model does not state its input's shape");
  Builder builder(model.input, options);
  for (const Layer& layer : model.layers) builder.add(layer);
  return builder.finish();
}

}  // namespace raylite::graph
