#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include "models/batch_norm.hpp"
#include "models/ops.hpp"

/// Each kernel is what one thread does, given its index. No thread depends on another, so sums come out the same every
/// time, and a kernel can be run on the host to test it. `Real` is the type of activations; arithmetic is in float.
namespace raylite::cuda {

/// Queues `kernel(i)` for each i below `count`. With no count it only loads it. instances.inl lists the kernels.
template <class Kernel>
void launch(cudaStream_t stream, size_t count, const Kernel& kernel);

struct Epilogue {
  const float* bias = nullptr;
  bool relu = false;

  RAYLITE_EVERYWHERE float operator()(float value, uint32_t channel) const {
    if (bias != nullptr) value += bias[channel];
    return relu ? maths::relu(value) : value;
  }
};

/// A pass always covers all rows, since its launches are recorded. Rows past the live ones are zeros.
template <class Real>
struct LoadSamples {
  const graph::PassInputs* pass;
  uint32_t row_size;
  Preprocess preprocess;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const uint32_t row = i / row_size;
    float value = 0;
    if (pass->is_live(row)) {
      const size_t first = size_t{pass->indices()[row]} * row_size;
      value = pass->has_float_pixels ? preprocess.of(static_cast<const float*>(pass->pixels) + first, i % row_size)
                                     : preprocess.of(static_cast<const uint8_t*>(pass->pixels) + first, i % row_size);
    }
    output[i] = static_cast<Real>(value);
  }
};

/// Neighbouring channels that one thread loads or stores at once. Kernels with a `Width` take indices in packs.
template <class T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T at[Width];
};
inline constexpr int wide = 8;

template <class Real, int Width>
struct Activate {
  uint32_t packs_per_pixel;
  Epilogue epilogue;
  const Pack<Real, Width>* input;
  Pack<Real, Width>* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    Pack<Real, Width> values = input[i];
    const uint32_t first_channel = i % packs_per_pixel * Width;
    for (int k = 0; k < Width; ++k)
      values.at[k] = static_cast<Real>(epilogue(static_cast<float>(values.at[k]), first_channel + k));
    output[i] = values;
  }
};

/// Thread i takes every `stride`-th element from i. As `stride` is a multiple of the channels, they are one channel's.
template <class Real>
struct ActivateGradient {
  uint32_t count, stride;
  const Real* gradient;
  const Real* relu_output;
  Real* input_gradient;
  float* sums;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    float sum = 0;
    for (uint32_t at = i; at < count; at += stride) {
      auto value = static_cast<float>(gradient[at]);
      if (relu_output != nullptr) value = maths::relu_gradient(static_cast<float>(relu_output[at]), value);
      if (input_gradient != nullptr) input_gradient[at] = static_cast<Real>(value);
      sum += value;
    }
    sums[i] = sum;
  }
};

/// Sums every `stride`-th element from i.
struct Fold {
  uint32_t count, stride;
  const float* input;
  float* sums;
  bool accumulates;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    constexpr uint32_t burst = 16;  // Loads that are in flight together.
    float sum = 0;
    for (uint32_t first = i; first < count; first += burst * stride) {
      float terms[burst];
      for (uint32_t k = 0; k < burst; ++k) terms[k] = first + k * stride < count ? input[first + k * stride] : 0;
      for (const float term : terms) sum += term;
    }
    sums[i] = accumulates ? sums[i] + sum : sum;
  }
};

/// Where an element of an NHWC batch is.
struct Place {
  int row, y, x, channel;

  RAYLITE_EVERYWHERE static Place of(uint32_t i, Extent size, uint32_t channels) {
    const uint32_t pixel = i / channels;
    const uint32_t line = pixel / static_cast<uint32_t>(size.width);
    const uint32_t row = line / static_cast<uint32_t>(size.height);
    return {static_cast<int>(row), static_cast<int>(line - row * size.height),
            static_cast<int>(pixel - line * size.width), static_cast<int>(i - pixel * channels)};
  }
  /// The index of the same row and channel at another pixel, in images of `size`.
  RAYLITE_EVERYWHERE uint32_t moved_to(int new_y, int new_x, Extent size, int channels) const {
    return ((row * size.height + new_y) * size.width + new_x) * channels + channel;
  }
};

/// One thread for each block of random bits.
template <class Real>
struct Drop {
  maths::DropoutRule rule;
  const graph::PassInputs* pass;
  uint32_t row_size, blocks_per_row;
  const Real* input;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const uint32_t row = i / blocks_per_row;
    const uint32_t block = i % blocks_per_row;
    const auto bits = rule.bits(pass->first_key + row, block);
    for (uint32_t k = 0; k < maths::DropoutRule::elements_per_block; ++k) {
      const uint32_t element = block * maths::DropoutRule::elements_per_block + k;
      if (element >= row_size) continue;
      const uint32_t at = row * row_size + element;
      output[at] = static_cast<Real>(
          rule.apply(static_cast<float>(input[at]), static_cast<uint16_t>(bits.v[k / 2] >> k % 2 * 16)));
    }
  }
};

/// One thread a row. Rows past the live ones get no gradient, and so change nothing.
template <class Real>
struct Score {
  const graph::PassInputs* pass;
  const UpdateState* update;
  Loss loss;
  uint32_t classes;
  const Real* logits;
  float* kept_logits;
  Real* gradient;
  float* scores;

  RAYLITE_EVERYWHERE void operator()(uint32_t row) const {
    Real* row_gradient = gradient == nullptr ? nullptr : gradient + row * classes;
    maths::RowScore score{0, false};
    for (uint32_t at = row * classes; kept_logits != nullptr && at < (row + 1) * classes; ++at)
      kept_logits[at] = static_cast<float>(logits[at]);
    if (pass->is_live(row)) {
      score = maths::score(loss, logits + row * classes, classes, pass->labels[pass->indices()[row]],
                           pass->row_weight * update->loss_scale, row_gradient);
    } else {
      for (uint32_t c = 0; row_gradient != nullptr && c < classes; ++c) row_gradient[c] = static_cast<Real>(0.0F);
    }
    scores[2 * row] = score.loss * pass->row_weight;
    scores[2 * row + 1] = score.is_correct ? pass->row_weight : 0;
  }
};

/// Changes a matrix's type and transposes it. With one column, only the type changes.
template <class From, class To>
struct Convert {
  uint32_t rows, columns;
  const From* input;
  To* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    output[i] = static_cast<To>(static_cast<float>(input[columns == 1 ? i : i % rows * columns + i / rows]));
  }
};

template <class Real>
struct Paste {
  ops::Box from, to, at;
  bool zeroes_the_rest;
  const Real* input;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    Place place = Place::of(i, to.pixels, to.channels);
    place = {place.row, place.y - at.pixels.height, place.x - at.pixels.width, place.channel - at.channels};
    if (from.pixels.contains(place.y, place.x) && place.channel >= 0 && place.channel < from.channels) {
      output[i] = input[place.moved_to(place.y, place.x, from.pixels, from.channels)];
    } else if (zeroes_the_rest) {
      output[i] = static_cast<Real>(0.0F);
    }
  }
};

template <class Real>
struct ApplyCurve {
  maths::Curve curve;
  const Real* input;
  const Real* gradient;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const maths::Curve::Point point = curve.at(curve.kind, static_cast<float>(input[i]));
    output[i] = static_cast<Real>(gradient == nullptr ? point.value : point.slope * static_cast<float>(gradient[i]));
  }
};

template <class Real>
struct Combine {
  bool multiplies;
  uint32_t left_size, right_size;
  Epilogue epilogue;
  const Real *left, *right;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const auto a = static_cast<float>(left[i]);
    const auto b = static_cast<float>(right[left_size == right_size ? i : i / left_size * right_size + i % right_size]);
    output[i] = static_cast<Real>(epilogue(multiplies ? a * b : a + b, 0));
  }
};

}  // namespace raylite::cuda
