#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "models/batch_norm.hpp"
#include "models/maths.hpp"
#include "models/preprocess.hpp"
#include "models/update_rule.hpp"

/// The CPU's inner loops. Each is compiled for several instruction sets, and runs as the best that the core has.
namespace raylite::cpu::simd {

using Offsets = std::span<const int32_t>;

struct Epilogue {
  const float* bias = nullptr;
  bool relu = false;
  float ceiling = INFINITY;
};

/// result = left × right. The left's element (i, k) is at `left_rows[i] + left_columns[k]`, so it can be the patches
/// of an image, or their transpose, with no copy made. The result's rows may overlap if it accumulates.
struct Product {
  const float* left;
  Offsets left_rows;
  Offsets left_columns;
  const float* right;
  size_t right_stride;
  size_t width;
  float* result;
  Offsets result_rows;
  bool accumulates = false;
  Epilogue epilogue;  ///< Unless it accumulates.
};
void multiply(const Product& product);
/// Here each of the left's elements starts a row of `width`, and a column of the result takes only its own.
void multiply_by_channel(const Product& product);
/// The same product `count` times, with the left, the right and the result that many numbers further each time.
void multiply_each(Product product, size_t count, const std::array<size_t, 3>& strides);

/// The most by which `find_non_zeros` writes past what it finds.
inline constexpr size_t overrun = 16;
/// Writes the non-zero values and their positions times `scale`. Returns how many.
size_t find_non_zeros(std::span<const float> row, int32_t scale, float* values, int32_t* positions);

/// For each i, adds `factors[i]` times the `width` numbers at `source + from[i]` to those at `target + to[i]`.
void add_scaled_rows(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                     const int32_t* to, size_t width);

/// The same into one row.
void sum_scaled_rows(std::span<const float> factors, const float* source, const int32_t* from, float* target,
                     size_t width);

/// Several lists of terms, each a factor and the offset of a row of an image. List i has its own row of a matrix.
struct TermLists {
  struct Term {
    float factor;
    int32_t offset;
  };
  const Term* terms;
  size_t stride;
  std::span<const uint32_t> lengths;

  std::span<const Term> operator[](size_t list) const { return {terms + list * stride, lengths[list]}; }
};
/// Sums each list's scaled rows of the image into its row of the matrix.
void gather_terms(const TermLists& lists, const float* image, float* matrix, size_t width, bool accumulates);
/// Adds each list's row of the matrix, scaled, to its rows of the image.
void scatter_terms(const TermLists& lists, const float* matrix, float* image, size_t width);

/// A dense layer's gradients, from a list of the non-zero values of each of some inputs. A term's offset is its sample.
struct SparseGradients {
  TermLists inputs;
  const float* gradient;
  const float* kernel;
  float* kernel_gradient;
  size_t width;  ///< Of those three.
  bool accumulates;
  float* input_gradient;  ///< Unless it is null, it is added to where there are terms.
  size_t input_stride;
};
void sparse_gradients(const SparseGradients& work);

/// Rows that lie evenly apart.
template <class T>
struct Spaced {
  T* first;
  size_t stride;

  T* operator[](size_t row) const { return first + row * stride; }
};

// Winograd's transforms for a kernel whose `side` is 3 or 5, on `width` channels at once. A tile is 4×4, or 2×2.
void winograd_kernel(int side, Spaced<const float> kernel, size_t width, Spaced<float> transformed);
void winograd_input(const std::array<const float*, 36>& patch, size_t width, Spaced<float> transformed);
void winograd_output(int side, Spaced<const float> transformed, size_t width, Epilogue epilogue,
                     const std::array<float*, 16>& tile);

// For the kernel's gradient: the transposes of the last and the first.
void winograd_output_gradient(int side, const std::array<const float*, 16>& tile, size_t width,
                              Spaced<float> transformed);
void winograd_kernel_gradient(int side, Spaced<const float> transformed, size_t width, Spaced<float> kernel);

struct Tap {
  int32_t offset;
  int32_t cell;
};
/// For each window and each of `width` channels, the largest of the taps and the first cell that has it.
void max_of_taps(const float* input, Offsets origins, std::span<const Tap> taps, size_t width, Epilogue epilogue,
                 float* largest, uint8_t* winners);
/// Its gradient.
void add_to_winners(const float* gradient, const uint8_t* winners, Offsets origins, std::span<const Tap> taps,
                    size_t width, float* result);

/// Writes a row of `width` for each cell of each pixel: the gradient where that cell won, and zero elsewhere.
void unpool(std::span<const float> gradient, const uint8_t* winners, size_t width, int cells, float* result);

void load_sample(const graph::PassInputs& pass, size_t row, const Preprocess& preprocess, std::span<float> output);
void activate(std::span<const float> input, size_t channels, Epilogue epilogue, float* output);
/// Adds to `bias_gradient`. Any of the pointers may be null.
void activate_gradient(std::span<const float> gradient, size_t channels, const float* relu_output, float ceiling,
                       float* input_gradient, float* bias_gradient);
void drop(std::span<const float> input, const maths::DropoutRule& rule, uint64_t sample, float* output);
/// With a `gradient`, it writes that times the curve's slope.
void apply_curve(const maths::Curve& curve, std::span<const float> input, const float* gradient, float* output);
void combine(bool multiplies, std::span<const float> left, std::span<const float> right, Epilogue epilogue,
             float* output);

/// Adds Σf to `sums`, and Σf × (input − centre) to `products`. Without a `factor`, f is that difference.
void sum_channels(std::span<const float> input, size_t channels, const float* centre, const float* factor, float* sums,
                  float* products);
void normalize(std::span<const float> input, maths::NormTable table, Epilogue epilogue, float* output);
void normalize_gradient(std::span<const float> gradient, const float* input, maths::NormTable table, float* result);

bool all_finite(std::span<const float> values);
/// The same on every CPU.
double sum_penalties(maths::Penalty penalty, std::span<const float> values);
void optimize(const maths::UpdateRule& rule, maths::Pace pace, std::span<float> weights, const float* gradients,
              float* slots, size_t slot_stride);

}  // namespace raylite::cpu::simd
