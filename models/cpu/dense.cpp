// A dense layer's three products. After ReLU and dropout most inputs and gradients are zero, and then only the others
// are visited. The choice is made from the data, never from a timing, so that runs repeat.

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "base/error.hpp"
#include "models/cpu/kernels.hpp"
#include "models/cpu/patches.hpp"

namespace raylite::cpu {
namespace {

/// A sparse term costs a little over twice a dense one.
constexpr double sparse_below_density = 0.4;
constexpr size_t rows_sampled = 4;
constexpr size_t min_sparse_width = 32;
/// The inputs, and so rows of the kernel, that are worked on at a time.
constexpr size_t panel = 64;

template <class T>
struct Matrix {
  T* data;
  size_t rows;
  size_t columns;
  T* row(size_t index) const { return data + index * columns; }
};

bool is_worth_skipping_zeros(const Matrix<const float>& matrix, size_t width) {
  const size_t sampled = std::min(matrix.rows, rows_sampled) * matrix.columns;
  const auto zeros = std::count(matrix.data, matrix.data + sampled, 0.0F);
  return width >= min_sparse_width &&
         static_cast<double>(sampled - zeros) <= sparse_below_density * static_cast<double>(sampled);
}

void gemm(const Matrix<const float>& left, bool turn_left, const Matrix<const float>& right, bool turn_right,
          const Matrix<float>& result) {
  const auto dim = [](size_t length) { return static_cast<dnnl_dim_t>(length); };
  if (left.rows == 0) return std::fill(result.data, result.row(result.rows), 0.0F);
  if (dnnl_sgemm(turn_left ? 'T' : 'N', turn_right ? 'T' : 'N', dim(result.rows), dim(result.columns),
                 dim(turn_left ? left.rows : left.columns), 1, left.data, dim(left.columns), right.data,
                 dim(right.columns), 0, result.data, dim(result.columns)) != dnnl_success) {
    throw Error("oneDNN could not multiply two matrices");
  }
}

/// The non-zero elements of a block of a matrix, with offsets made from their rows and columns.
class Terms {
 public:
  explicit Terms(size_t capacity)
      : factors_(capacity + simd::overrun), rows_(capacity), columns_(capacity + simd::overrun) {}

  struct List {
    std::span<const float> factors;
    const int32_t* rows;
    const int32_t* columns;
  };

  /// `block` has rows of `width` that lie `block.columns` apart.
  List find(const Matrix<const float>& block, size_t width, size_t row_scale, size_t column_scale, int thread) const {
    float* factors = factors_[thread].data();
    int32_t* rows = rows_[thread].data();
    int32_t* columns = columns_[thread].data();
    size_t count = 0;
    for (size_t row = 0; row < block.rows; ++row) {
      const size_t found = simd::find_non_zeros({block.row(row), width}, static_cast<int32_t>(column_scale),
                                                factors + count, columns + count);
      std::fill_n(rows + count, found, row * row_scale);
      count += found;
    }
    return {{factors, count}, rows, columns};
  }

 private:
  Scratch<> factors_;
  Scratch<int32_t> rows_;
  Scratch<int32_t> columns_;
};

size_t panels_in(size_t inputs) { return (inputs + panel - 1) / panel; }

void multiply(const Matrix<const float>& input, const Matrix<const float>& kernel, const Matrix<float>& output,
              const Terms& terms) {
  const size_t units = kernel.columns;
  if (!is_worth_skipping_zeros(input, units)) return gemm(input, false, kernel, false, output);
  share_out(input.rows, [&](size_t first, size_t last, int thread) {
    std::fill(output.row(first), output.row(last), 0.0F);
    for (size_t start = 0; start < input.columns; start += panel) {
      const auto [factors, rows, columns] = terms.find({input.row(first) + start, last - first, input.columns},
                                                       std::min(panel, input.columns - start), units, units, thread);
      simd::add_scaled_rows(factors, kernel.row(start), columns, output.row(first), rows, units);
    }
  });
}

void find_kernel_gradient(const Matrix<const float>& input, const Matrix<const float>& gradient,
                          const Matrix<float>& result, const Terms& terms) {
  const size_t units = gradient.columns;
  if (!is_worth_skipping_zeros(input, units)) return gemm(input, true, gradient, false, result);
  share_out(panels_in(input.columns), [&](size_t first, size_t last, int thread) {
    for (size_t start = first * panel; start < last * panel; start += panel) {
      const size_t width = std::min(panel, input.columns - start);
      const auto [factors, rows, columns] =
          terms.find({input.data + start, input.rows, input.columns}, width, units, units, thread);
      std::fill(result.row(start), result.row(start + width), 0.0F);
      simd::add_scaled_rows(factors, gradient.data, rows, result.row(start), columns, units);
    }
  });
}

void find_input_gradient(const Matrix<const float>& gradient, const Matrix<const float>& kernel,
                         const Matrix<float>& result, const Terms& terms, const Scratch<>& turned_panel) {
  const size_t inputs = kernel.rows;
  // Turning the kernel takes as long as a dense product with a few rows.
  if (gradient.rows < 64 || !is_worth_skipping_zeros(gradient, inputs))
    return gemm(gradient, false, kernel, true, result);
  const Terms::List list = terms.find(gradient, gradient.columns, inputs, panel, 0);
  share_out(panels_in(inputs), [&](size_t first, size_t last, int thread) {
    for (size_t start = first * panel; start < last * panel; start += panel) {
      const size_t width = std::min(panel, inputs - start);
      transpose(kernel.row(start), width, kernel.columns, turned_panel[thread].data(), panel);
      for (size_t row = 0; row < result.rows; ++row) std::fill_n(result.row(row) + start, width, 0.0F);
      simd::add_scaled_rows(list.factors, turned_panel[thread].data(), list.columns, result.data + start, list.rows,
                            width);
    }
  });
}

}  // namespace

graph::Launch bind(const ops::Multiply& op, const Bindings& bindings) {
  const size_t inputs = op.inputs;
  const size_t units = op.units;
  return
      [=, terms = std::make_shared<Terms>(bindings.graph.rows * panel), pass = bindings.memory.pass,
       input = bindings.address(op.input), kernel = bindings.address(op.kernel), output = bindings.address(op.output)] {
        const size_t rows = pass->rows;
        multiply({input, rows, inputs}, {kernel, inputs, units}, {output, rows, units}, *terms);
      };
}

graph::Launch bind(const ops::MultiplyGradient& op, const Bindings& bindings) {
  const size_t inputs = op.inputs;
  const size_t units = op.units;
  return [=, terms = std::make_shared<Terms>(bindings.graph.rows * std::max(panel, units)),
          turned_panel = std::make_shared<Scratch<>>(units * panel), pass = bindings.memory.pass,
          input = bindings.address(op.input), kernel = bindings.address(op.kernel),
          output_gradient = bindings.address(op.output_gradient), input_gradient = bindings.address(op.input_gradient),
          kernel_gradient = bindings.address(op.kernel_gradient)] {
    const size_t rows = pass->rows;
    const Matrix<const float> gradient{output_gradient, rows, units};
    if (kernel_gradient != nullptr)
      find_kernel_gradient({input, rows, inputs}, gradient, {kernel_gradient, inputs, units}, *terms);
    if (input_gradient == nullptr) return;
    find_input_gradient(gradient, {kernel, inputs, units}, {input_gradient, rows, inputs}, *terms, *turned_panel);
  };
}

}  // namespace raylite::cpu
