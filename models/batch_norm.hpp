#pragma once

#include <cmath>

#include "models/pass_inputs.hpp"

/// Batch normalization is y = scale × (x − mean) + shift, with three numbers for each channel. Its input's gradient is
/// scale × dy + pull × (x − mean) + push, with two more. These find them, one channel at a time, for every back end.
namespace raylite::maths {

/// The rows of a layer's table, which has a column for each channel.
struct NormTable {
  enum Row : uint8_t { mean, scale, shift, inverse_deviation, pull, push, rows };

  float* first;
  uint32_t channels;

  RAYLITE_EVERYWHERE float* operator[](Row row) const { return first + size_t{channels} * row; }
};

struct Calibration {
  const graph::PassInputs* pass;
  NormTable table;
  float pixels;
  float epsilon;
  /// Σd and then Σd², where d = x − moving_mean, which keeps their digits. Null to use the moving statistics.
  const float* sums;
  const float *gamma, *beta, *moving_mean, *moving_variance;
  float *mean_share, *variance_share;  ///< This pass's part of the step's means.

  RAYLITE_EVERYWHERE void operator()(uint32_t c) const {
    float mean = moving_mean[c];
    float variance = moving_variance[c];
    if (sums != nullptr) {
      const auto rows = static_cast<float>(pass->rows);
      const float count = fmaxf(rows * pixels, 1);
      const float drift = sums[c] / count;
      mean += drift;
      variance = sums[table.channels + c] / count - drift * drift;
      if (variance < 0) variance = 0;
      mean_share[c] = mean * rows * pass->row_weight;
      variance_share[c] = variance * rows * pass->row_weight;
    }
    const float inverse = 1 / sqrtf(variance + epsilon);
    table[NormTable::mean][c] = mean;
    table[NormTable::inverse_deviation][c] = inverse;
    table[NormTable::scale][c] = gamma == nullptr ? inverse : inverse * gamma[c];
    table[NormTable::shift][c] = beta == nullptr ? 0 : beta[c];
  }
};

struct GradientCalibration {
  const graph::PassInputs* pass;
  NormTable table;
  float pixels;
  const float* sums;  ///< Σdy and then Σdy × (x − mean).
  float *gamma_gradient, *beta_gradient;

  RAYLITE_EVERYWHERE void operator()(uint32_t c) const {
    const float inverse = table[NormTable::inverse_deviation][c];
    const float along = sums[table.channels + c] * inverse;
    const float share = -table[NormTable::scale][c] / fmaxf(static_cast<float>(pass->rows) * pixels, 1);
    table[NormTable::pull][c] = share * along * inverse;
    table[NormTable::push][c] = share * sums[c];
    if (gamma_gradient != nullptr) gamma_gradient[c] = along;
    if (beta_gradient != nullptr) beta_gradient[c] = sums[c];
  }
};

}  // namespace raylite::maths
