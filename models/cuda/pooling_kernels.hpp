#pragma once

#include "models/cuda/kernels.hpp"

namespace raylite::cuda {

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

/// Each thread gathers: from its window or, turned round, from the windows that cover it.
template <class Real>
struct AveragePool {
  ops::Window window;
  bool is_turned;
  const Real* input;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const Place place = Place::of(i, is_turned ? window.input : window.output, window.channels);
    float sum = 0;
    if (is_turned) {
      const int down = place.y + window.padding.height;
      const int across = place.x + window.padding.width;
      for (int y = std::min(down / window.strides.height, window.output.height - 1);
           y >= 0 && down - y * window.strides.height < window.size.height; --y) {
        for (int x = std::min(across / window.strides.width, window.output.width - 1);
             x >= 0 && across - x * window.strides.width < window.size.width; --x) {
          sum += static_cast<float>(input[place.moved_to(y, x, window.output, window.channels)]) /
                 static_cast<float>(window.cells_inside(y, x));
        }
      }
    } else {
      const int top = place.y * window.strides.height - window.padding.height;
      const int left = place.x * window.strides.width - window.padding.width;
      for (int y = top; y < top + window.size.height; ++y) {
        for (int x = left; x < left + window.size.width; ++x) {
          if (window.input.contains(y, x))
            sum += static_cast<float>(input[place.moved_to(y, x, window.input, window.channels)]);
        }
      }
      sum /= static_cast<float>(window.cells_inside(place.y, place.x));
    }
    output[i] = static_cast<Real>(sum);
  }
};

template <class Real>
struct SumPixels {
  uint32_t row_size, channels;
  const Real *input, *factor;
  Real* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const uint32_t first = i / channels * row_size;
    float sum = 0;
    for (uint32_t at = first + i % channels; at < first + row_size; at += channels)
      sum += static_cast<float>(input[at]) * (factor == nullptr ? 1 : static_cast<float>(factor[at]));
    output[i] = static_cast<Real>(sum);
  }
};

}  // namespace raylite::cuda
