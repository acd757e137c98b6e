// A dense layer's three products. After ReLU and dropout most inputs are zero, and then only the others are visited.
// The choice is made from the data, never from a timing, so that runs repeat.

#include <algorithm>

#include "models/cpu/kernels.hpp"
#include "models/cpu/matrix.hpp"

namespace raylite::cpu {
namespace {

/// A sparse term costs about three times a dense one.
constexpr double sparse_below_density = 0.33;
constexpr size_t rows_sampled = 4;
constexpr size_t min_sparse_width = 32;
/// The inputs, and the samples, that are worked on at a time. What they touch stays in the second-level cache.
constexpr size_t panel = 256;

bool is_worth_skipping_zeros(const Matrix<const float>& matrix, size_t width) {
  const size_t sampled = std::min(matrix.rows, rows_sampled) * matrix.columns;
  const auto zeros = std::count(matrix.data, matrix.data + sampled, 0.0F);
  return sampled > 0 && width >= min_sparse_width &&
         static_cast<double>(sampled - zeros) <= sparse_below_density * static_cast<double>(sampled);
}

/// The non-zero values in a panel of one sample.
struct NonZeros {
  size_t find(const Matrix<const float>& input, size_t row, size_t start, size_t scale, int thread) const {
    const size_t width = std::min(panel, input.columns - start);
    // The rows lie too far apart for the core to fetch ahead by itself.
    for (size_t at = 0; row + 2 < input.rows && at < width; at += 16)
      __builtin_prefetch(input.row(row + 2) + start + at);
    return simd::find_non_zeros({input.row(row) + start, width}, static_cast<int32_t>(scale), values[thread].data(),
                                positions[thread].data());
  }

  Scratch<> values{panel + simd::overrun};
  Scratch<int32_t> positions{panel + simd::overrun};
};

void multiply_sparsely(const Matrix<const float>& input, const Matrix<const float>& kernel, const Matrix<float>& output,
                       const NonZeros& found) {
  share_out(input.rows, [&](size_t first, size_t last, int thread) {
    std::fill(output.row(first), output.row(last), 0.0F);
    for (size_t start = 0; start < input.columns; start += panel) {
      for (size_t row = first; row < last; ++row) {
        const size_t count = found.find(input, row, start, kernel.columns, thread);
        simd::sum_scaled_rows(found.values[thread].first(count), kernel.row(start), found.positions[thread].data(),
                              output.row(row), kernel.columns);
      }
    }
  });
}

class SparseGradients {
 public:
  /// It finds the input's gradient only where the input is not zero, and only if that is not null.
  void find(const Matrix<const float>& input, const Matrix<const float>& gradient, const float* kernel,
            float* kernel_gradient, float* input_gradient) const {
    const size_t units = gradient.columns;
    share_out((input.columns + panel - 1) / panel, [&](size_t first, size_t last, int thread) {
      for (size_t start = first * panel; start < last * panel; start += panel) {
        float* result = input_gradient == nullptr ? nullptr : input_gradient + start;
        for (size_t row = 0; row < input.rows; row += panel) {
          simd::sparse_gradients({list_by_input(input, row, start, result, thread), gradient.data,
                                  kernel + start * units, kernel_gradient + start * units, units, row > 0, result,
                                  input.columns});
        }
      }
    });
  }

 private:
  static constexpr size_t list_stride = panel + 8;  // A power of two would put all lists in a few sets of the cache.

  /// Also zeroes that block of the `result`.
  simd::TermLists list_by_input(const Matrix<const float>& input, size_t first_row, size_t start, float* result,
                                int thread) const {
    const std::span lengths = lengths_[thread].first(std::min(panel, input.columns - start));
    std::ranges::fill(lengths, 0);
    auto* terms = terms_[thread].data();
    const float* values = found_.values[thread].data();
    const int32_t* positions = found_.positions[thread].data();
    for (size_t row = first_row; row < std::min(input.rows, first_row + panel); ++row) {
      if (result != nullptr) std::fill_n(result + row * input.columns, lengths.size(), 0.0F);
      for (size_t term = 0, count = found_.find(input, row, start, 1, thread); term < count; ++term)
        terms[positions[term] * list_stride + lengths[positions[term]]++] = {values[term], static_cast<int32_t>(row)};
    }
    return {terms, list_stride, lengths};
  }

  NonZeros found_;
  Scratch<simd::TermLists::Term> terms_{panel * list_stride};
  Scratch<uint32_t> lengths_{panel};
};

}  // namespace

graph::Launch bind(const ops::Multiply& op, const Bindings& bindings) {
  const size_t inputs = op.inputs;
  const size_t units = op.units;
  return [=, found = std::make_shared<NonZeros>(), pass = bindings.memory.pass, samples = bindings.address(op.input),
          kernel = Matrix<const float>{bindings.address(op.kernel), inputs, units},
          results = bindings.address(op.output)] {
    const Matrix<const float> input{samples, static_cast<size_t>(pass->rows), inputs};
    const Matrix<float> output{results, input.rows, units};
    is_worth_skipping_zeros(input, units) ? multiply_sparsely(input, kernel, output, *found)
                                          : multiply(input, kernel, output);
  };
}

graph::Launch bind(const ops::MultiplyGradient& op, const Bindings& bindings) {
  const size_t inputs = op.inputs;
  const size_t units = op.units;
  return
      [=, ignores_zeros = op.ignores_zeros, sparse = std::make_shared<SparseGradients>(), pass = bindings.memory.pass,
       samples = bindings.address(op.input), kernel = Matrix<const float>{bindings.address(op.kernel), inputs, units},
       output_gradient = bindings.address(op.output_gradient), input_gradient = bindings.address(op.input_gradient),
       kernel_gradient = bindings.address(op.kernel_gradient)] {
        const Matrix<const float> input{samples, static_cast<size_t>(pass->rows), inputs};
        const Matrix<const float> gradient{output_gradient, input.rows, units};
        if (kernel_gradient != nullptr && is_worth_skipping_zeros(input, units)) {
          sparse->find(input, gradient, kernel.data, kernel_gradient, ignores_zeros ? input_gradient : nullptr);
          if (ignores_zeros) return;
        } else if (kernel_gradient != nullptr) {
          multiply(input.turned(), gradient, {kernel_gradient, inputs, units});
        }
        if (input_gradient != nullptr) multiply(gradient, kernel.turned(), {input_gradient, input.rows, inputs});
      };
}

}  // namespace raylite::cpu
