#include "models/cpu/matrix.hpp"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "base/error.hpp"

namespace raylite::cpu {

void multiply(const Matrix<const float>& left, const Matrix<const float>& right, const Matrix<float>& result,
              bool accumulates) {
  const auto dim = [](size_t length) { return static_cast<dnnl_dim_t>(length); };
  if (left.rows == 0) return std::fill(result.data, result.row(accumulates ? 0 : result.rows), 0.0F);
  if (dnnl_sgemm(left.is_turned ? 'T' : 'N', right.is_turned ? 'T' : 'N', dim(result.rows), dim(result.columns),
                 dim(left.is_turned ? left.rows : left.columns), 1, left.data, dim(left.columns), right.data,
                 dim(right.columns), accumulates ? 1 : 0, result.data, dim(result.columns)) != dnnl_success) {
    throw Error("oneDNN could not multiply two matrices");
  }
}

}  // namespace raylite::cpu
