#pragma once

#include <cstddef>

namespace raylite::cpu {

template <class T>
struct Matrix {
  T* data;
  size_t rows;
  size_t columns;
  bool is_turned = false;  ///< A product takes its transpose.

  T* row(size_t index) const { return data + index * columns; }
  Matrix turned() const { return {data, rows, columns, !is_turned}; }
};

/// oneDNN's product, on all threads.
void multiply(const Matrix<const float>& left, const Matrix<const float>& right, const Matrix<float>& result,
              bool accumulates = false);

}  // namespace raylite::cpu
