#pragma once

#include "models/cuda/kernels.hpp"

/// cuDNN's own would count dead rows, and keeps another variance than Keras.
namespace raylite::cuda {

/// Thread i takes every `stride`-th live element from i, which are one channel's. Each `channels` threads fill one row
/// of `sums`.
template <class Real>
struct SumChannels {
  const graph::PassInputs* pass;
  uint32_t row_size, channels, stride;
  const Real *input, *factor;
  const float* centre;
  float* sums;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    const uint32_t channel = i % channels;
    const uint32_t count = pass->rows * row_size;
    const float middle = centre[channel];
    float sum = 0;
    float product = 0;
    for (uint32_t at = i; at < count; at += stride) {
      const float difference = static_cast<float>(input[at]) - middle;
      const float f = factor == nullptr ? difference : static_cast<float>(factor[at]);
      sum += f;
      product += f * difference;
    }
    sums[2 * i - channel] = sum;
    sums[2 * i - channel + channels] = product;
  }
};

/// With a `gradient`, it gives the input's. Dead rows become zeros, or they would get a gradient and could overflow.
template <class Real, int Width>
struct Normalize {
  const graph::PassInputs* pass;
  uint32_t packs_per_row;
  maths::NormTable table;
  Epilogue epilogue;
  const Pack<Real, Width>*input, *gradient;
  Pack<Real, Width>* output;

  RAYLITE_EVERYWHERE void operator()(uint32_t i) const {
    using maths::NormTable;
    Pack<Real, Width> result{};
    if (pass->is_live(i / packs_per_row)) {
      const Pack<Real, Width> x = input == nullptr ? result : input[i];
      const Pack<Real, Width> dy = gradient == nullptr ? result : gradient[i];
      for (uint32_t k = 0, c = i % (table.channels / Width) * Width; k < Width; ++k, ++c) {
        const float centred = static_cast<float>(x.at[k]) - table[NormTable::mean][c];
        float value = table[NormTable::scale][c] * (gradient == nullptr ? centred : static_cast<float>(dy.at[k]));
        if (gradient == nullptr) {
          value = epilogue(value + table[NormTable::shift][c], c);
        } else if (input != nullptr) {
          value += table[NormTable::pull][c] * centred + table[NormTable::push][c];
        }
        result.at[k] = static_cast<Real>(value);
      }
    }
    output[i] = result;
  }
};

}  // namespace raylite::cuda
