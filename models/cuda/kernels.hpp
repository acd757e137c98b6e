#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include "models/maths.hpp"
#include "models/ops.hpp"
#include "models/pass_inputs.hpp"

/// Each kernel is what one thread does, given its index. No thread depends on another, so sums come out the same every
/// time, and a kernel can be run on the host to test it. `Real` is the type of activations; arithmetic is in float.
namespace raylite::cuda {

/// Queues `kernel(i)` for each i below `count`. With no count it only loads the kernel. instances.inl lists the
/// kernels.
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
  float scale;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const uint32_t row = i / row_size;
    const bool is_live = row < static_cast<uint32_t>(pass->rows);
    const float pixel = is_live ? pass->pixels[size_t{pass->indices()[row]} * row_size + i % row_size] : 0;
    output[i] = static_cast<Real>(pixel * scale);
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

template <class Real, int Width>
struct MaxPool {
  ops::Window window;
  Epilogue epilogue;
  const Pack<Real, Width>* input;
  Pack<Real, Width>* output;
  Pack<uint8_t, Width>* winners;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const int packs = window.channels / Width;
    const Place place = Place::of(i, window.output, packs);
    const int top = place.y * window.strides.height - window.padding.height;
    const int left = place.x * window.strides.width - window.padding.width;
    Pack<Real, Width> best{};
    Pack<uint8_t, Width> winner{};
    bool is_first = true;
    for (int y = 0; y < window.size.height; ++y) {
      for (int x = 0; x < window.size.width; ++x) {
        if (!window.input.contains(top + y, left + x)) continue;
        const Pack<Real, Width> values = input[place.moved_to(top + y, left + x, window.input, packs)];
        for (int k = 0; k < Width; ++k) {
          if (!is_first && !(static_cast<float>(values.at[k]) > static_cast<float>(best.at[k]))) continue;
          best.at[k] = values.at[k];
          winner.at[k] = static_cast<uint8_t>(y * window.size.width + x);
        }
        is_first = false;
      }
    }
    for (int k = 0; k < Width; ++k)
      best.at[k] = static_cast<Real>(epilogue(static_cast<float>(best.at[k]), place.channel * Width + k));
    output[i] = best;
    winners[i] = winner;
  }
};

/// Each input cell gathers from the windows that cover it, which needs no atomics.
template <class Real, int Width>
struct MaxPoolGradient {
  ops::Window window;
  const Pack<Real, Width>* gradient;
  const Pack<uint8_t, Width>* winners;
  Pack<Real, Width>* input_gradient;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const int packs = window.channels / Width;
    const Place place = Place::of(i, window.input, packs);
    const int down = place.y + window.padding.height;
    const int across = place.x + window.padding.width;
    float sums[Width]{};
    for (int y = down / window.strides.height; y >= 0 && down - y * window.strides.height < window.size.height; --y) {
      for (int x = across / window.strides.width; x >= 0 && across - x * window.strides.width < window.size.width;
           --x) {
        if (!window.output.contains(y, x)) continue;
        const Pack<Real, Width> values = gradient[place.moved_to(y, x, window.output, packs)];
        const Pack<uint8_t, Width> winner = winners[place.moved_to(y, x, window.output, packs)];
        const int cell = (down - y * window.strides.height) * window.size.width + across - x * window.strides.width;
        for (int k = 0; k < Width; ++k) sums[k] += winner.at[k] == cell ? static_cast<float>(values.at[k]) : 0;
      }
    }
    Pack<Real, Width> result;
    for (int k = 0; k < Width; ++k) result.at[k] = static_cast<Real>(sums[k]);
    input_gradient[i] = result;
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
  uint32_t classes;
  const Real* logits;
  Real* gradient;
  float* scores;

  RAYLITE_EVERYWHERE void operator()(uint32_t row) const {
    Real* row_gradient = gradient == nullptr ? nullptr : gradient + row * classes;
    maths::RowScore score{0, false};
    if (row < static_cast<uint32_t>(pass->rows)) {
      score = maths::cross_entropy(logits + row * classes, classes, pass->labels[pass->indices()[row]],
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

/// Copies images to a canvas of another size, cropping or adding zeros below and to the right.
template <class Real>
struct Recanvas {
  Extent from, to;
  int channels;
  const Real* input;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const Place place = Place::of(i, to, channels);
    output[i] = from.contains(place.y, place.x) ? input[place.moved_to(place.y, place.x, from, channels)]
                                                : static_cast<Real>(0.0F);
  }
};

struct Drain {
  float* from;
  float* to;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    to[i] += from[i];
    from[i] = 0;
  }
};

struct FindNonFinite {
  const float* gradients;
  UpdateState* state;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (!maths::is_finite(gradients[i])) state->saw_non_finite = 1;  // Racing threads write the same value.
  }
};

struct BeginUpdate {
  Adam optimizer;
  const float* learning_rate;
  const volatile uint32_t* abort_flag;
  UpdateState* state;

  RAYLITE_EVERYWHERE void operator()(uint32_t) const {
    maths::begin_update(*state, optimizer, *learning_rate, *abort_flag != 0);
  }
};

struct AdamUpdate {
  maths::AdamStep step;
  const UpdateState* state;
  const float* gradients;
  float* weights;
  float* means;
  float* squares;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    if (state->applies) step(*state, weights[i], means[i], squares[i], gradients[i]);
  }
};

}  // namespace raylite::cuda
