#include "tests/models/reference.hpp"

#include <numeric>

namespace raylite::test {
namespace {

struct Forward {
  Shape shape;
  std::vector<double> values;
  std::vector<std::vector<double>>::const_iterator next_weights;

  /// Calls `visit(output cell, window cell, input cell)` for each pair that is not padding.
  void slide(Extent size, Extent strides, Padding padding, int channels, double start, const auto& visit,
             Extent dilation = 1) {
    const Extent reach{(size.height - 1) * dilation.height + 1, (size.width - 1) * dilation.width + 1};
    const auto outputs = [&](int length, int window, int stride) {
      return padding == Padding::same ? (length + stride - 1) / stride : (length - window) / stride + 1;
    };
    const Extent in{shape[0], shape[1]};
    const Extent out{outputs(in.height, reach.height, strides.height), outputs(in.width, reach.width, strides.width)};
    const int top = std::max(0, (out.height - 1) * strides.height + reach.height - in.height) / 2;
    const int left = std::max(0, (out.width - 1) * strides.width + reach.width - in.width) / 2;
    std::vector<double> result(static_cast<size_t>(out.area()) * channels, start);
    for (int cell = 0; cell < out.area(); ++cell) {
      for (int tap = 0; tap < size.area(); ++tap) {
        const int y = cell / out.width * strides.height - top + tap / size.width * dilation.height;
        const int x = cell % out.width * strides.width - left + tap % size.width * dilation.width;
        if (in.contains(y, x)) visit(&result[cell * channels], tap, &values[(y * in.width + x) * shape[2]]);
      }
    }
    shape = {out.height, out.width, channels};
    values = result;
  }

  void operator()(const Conv2D& layer) {
    const auto& kernel = *next_weights++;
    const int channels = shape[2] / layer.groups;
    const int filters = layer.filters / layer.groups;
    slide(
        layer.kernel_size, layer.strides, layer.padding, layer.filters, 0,
        [&](double* out, int tap, const double* in) {
          for (int c = 0; c < channels; ++c) {
            for (int f = 0; f < layer.filters; ++f)
              out[f] += in[f / filters * channels + c] * kernel[(tap * channels + c) * layer.filters + f];
          }
        },
        layer.dilation_rate);
    finish(layer.use_bias, layer.activation);
  }

  void operator()(const MaxPooling2D& layer) {
    const int channels = shape[2];
    slide(layer.pool_size, layer.strides, layer.padding, channels, -1e300, [&](double* out, int, const double* in) {
      for (int c = 0; c < channels; ++c) out[c] = std::max(out[c], in[c]);
    });
  }

  void operator()(const Dense& layer) {
    const auto& kernel = *next_weights++;
    std::vector<double> result(layer.units);
    for (size_t i = 0; i < kernel.size(); ++i) result[i % layer.units] += values[i / layer.units] * kernel[i];
    shape = {layer.units};
    values = result;
    finish(layer.use_bias, layer.activation);
  }

  void operator()(const Dropout&) {}
  void operator()(const Flatten&) {}
  void operator()(const auto&) { FAIL("the reference lacks this layer"); }
  void operator()(Activation activation) { finish(false, activation); }

  void finish(bool with_bias, Activation activation) {
    const auto* bias = with_bias ? &*next_weights++ : nullptr;
    for (size_t i = 0; i < values.size(); ++i) {
      if (bias != nullptr) values[i] += (*bias)[i % bias->size()];
      if (activation == Activation::relu) values[i] = std::max(values[i], 0.0);
    }
  }
};

}  // namespace

Noise::Noise(const Shape& shape, int classes, size_t count, Random& random)
    : pixels(count * element_count(shape)), labels(count), indices(count) {
  for (uint8_t& pixel : pixels) pixel = random.between(0, 255);
  for (int32_t& label : labels) label = random.between(0, classes - 1);
  std::iota(indices.begin(), indices.end(), 0);
}

std::vector<Tensor> shift_biases(Replica& replica, Random& random, float mean) {
  auto tensors = replica.tensors(replica.weights());
  for (Tensor& tensor : tensors) {
    if (!tensor.name.ends_with("/bias") && !tensor.name.ends_with("/beta")) continue;
    std::vector<float> values(tensor.values.size());
    std::ranges::generate(values, [&] { return mean + random.real(-0.1F, 0.1F); });
    tensor.values = values;
  }
  replica.load(tensors);
  return tensors;
}

Model random_model(Random& random, bool with_dropout) {
  Model model{{random.between(9, 16), random.between(9, 16), random.pick({1, 3, 8})}};
  int side = std::min(model.input[0], model.input[1]);
  const auto activation = [&] { return random.pick({Activation::relu, Activation::relu, Activation::linear}); };
  const auto maybe_drop = [&] {
    if (with_dropout && random.chance()) model.layers.emplace_back(Dropout{random.real(0.1F, 0.8F)});
  };
  for (int layer = random.between(1, 4); layer > 0; --layer) {
    const Extent size = random.pick<Extent>({3, 3, 3, 5, 1, 2, {2, 5}});
    const Extent strides = random.pick<Extent>({1, 1, 1, 2, {1, 3}});
    const Padding padding = side < 5 || random.chance() ? Padding::same : Padding::valid;
    if (random.chance(0.65)) {
      model.layers.emplace_back(
          Conv2D{random.pick({1, 5, 8, 16, 29, 70}), size, activation(), strides, padding, random.chance(0.8)});
    } else {
      model.layers.emplace_back(MaxPooling2D{size, strides, padding});
    }
    side = ((padding == Padding::same ? side : side - size.width + 1) + strides.width - 1) / strides.width;
    if (random.chance(0.2)) model.layers.emplace_back(Activation::relu);
    if (random.chance(0.3)) maybe_drop();
  }
  model.layers.emplace_back(Flatten{});
  maybe_drop();
  if (random.chance(0.7)) model.layers.emplace_back(Dense{random.pick({7, 32, 45}), activation(), random.chance(0.8)});
  maybe_drop();
  model.layers.emplace_back(Dense{3, Activation::softmax});
  return model;
}

Model random_network(Random& random, Activation activation, bool with_batch_statistics) {
  Model model{{random.between(6, 13), random.between(6, 13), 3}};
  const auto add = [&](Layer layer) {
    layer.name = fmt::format("layer{}", model.layers.size());
    layer.trainable =
        random.chance(0.8) && (with_batch_statistics || !std::holds_alternative<BatchNormalization>(layer.kind));
    if (random.chance(0.3)) layer.variables = {{"kernel", {.l1 = 0.001, .l2 = 0.01}}, {"gamma", {.l2 = 0.01}}};
    return model.layers.emplace_back(layer).name;
  };
  int channels = random.pick({4, 8, 18});
  std::string x = add(Conv2D{channels, 3, activation, 1, Padding::same});
  for (int block = random.between(2, 4); block > 0; --block) {
    const Extent dilation = random.pick<Extent>({1, 1, {2, 3}});
    switch (random.between(0, 6)) {
      case 0:
        add(Conv2D{channels, 3, Activation::linear, 1, Padding::same, false, dilation, random.pick({1, 1, 2})});
        add({Add{}, {}, {x, add(BatchNormalization{.scale = random.chance(0.8)})}});
        break;
      case 1: {
        const int multiplier = random.pick({1, 1, 2});
        add(DepthwiseConv2D{random.pick({3, 4}), activation, dilation == 1 ? random.pick({1, 2}) : 1, Padding::same,
                            true, dilation, multiplier});
        channels *= multiplier;
        break;
      }
      case 2:
        add(GlobalAveragePooling2D{random.chance()});
        add({Multiply{}, {}, {add(Dense{channels, Activation::sigmoid}), x}});
        break;
      case 3:
        add({Concatenate{}, {}, {add(Dense{6, activation}), x}});
        channels += 6;
        break;
      case 4:
        add(ZeroPadding2D{{1, 0}, {2, 2}});
        add(AveragePooling2D{3, random.pick({1, 2}), random.pick({Padding::same, Padding::valid})});
        break;
      case 5: add({Multiply{}, {}, {add(Rescaling{0.5, 1}), x}}); break;
      default: add({Add{}, {}, {x, add(GlobalAveragePooling2D{true}), x}});
    }
    x = add(activation);
  }
  add(Flatten{});
  model.layers.emplace_back(Dense{3, Activation::softmax});
  return model;
}

double reference_loss(const Model& model, const std::vector<std::vector<double>>& weights, const Noise& noise) {
  const size_t size = element_count(model.input);
  double total = 0;
  for (const uint32_t sample : noise.indices) {
    Forward forward{model.input, {}, weights.begin()};
    for (size_t i = 0; i < size; ++i) forward.values.push_back(noise.pixels[sample * size + i] / 255.0);
    for (const Layer& layer : model.layers) std::visit(forward, layer.kind);
    double sum = 0;
    for (const double logit : forward.values) sum += std::exp(logit);
    total += std::log(sum) - forward.values[noise.labels[sample]];
  }
  return total / static_cast<double>(noise.indices.size());
}

}  // namespace raylite::test
