#include "models/cpu/matrix.hpp"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "models/cpu/simd.hpp"
#include "models/cpu/threads.hpp"

namespace raylite::cpu {
namespace {

using Part = simd::Spaced<const float>;

/// With AVX2, oneDNN reads the matrices of a narrow product in place. If it goes down the columns of one whose rows lie
/// whole KiB apart, they share a few sets of the cache, and it runs at under half its speed.
bool crowds_cache(const Matrix<const float>& matrix, const Matrix<float>& result) {
  static const bool reads_in_place = dnnl_get_effective_cpu_isa() == dnnl_cpu_isa_avx2;
  return reads_in_place && matrix.columns % 256 == 0 && std::min(result.rows, result.columns) <= 512;
}

/// A copy of some rows, a cache line further apart.
Part spread(Part rows, size_t count, std::vector<float>& room) {
  const size_t stride = rows.stride + 16;
  room.resize(std::max(room.size(), count * stride));
  share_out(count, [&](size_t first, size_t last, int) {
    for (size_t row = first; row < last; ++row) std::copy_n(rows[row], rows.stride, &room[row * stride]);
  });
  return {room.data(), stride};
}

}  // namespace

void multiply(const Matrix<const float>& left, const Matrix<const float>& right, const Matrix<float>& result,
              bool accumulates) {
  if (left.rows == 0) return std::fill(result.data, result.row(accumulates ? 0 : result.rows), 0.0F);
  const auto dim = [](size_t length) { return static_cast<dnnl_dim_t>(length); };
  const bool spreads_left = left.is_turned && crowds_cache(left, result);
  const bool spreads_right = !right.is_turned && crowds_cache(right, result);
  const size_t depth = left.is_turned ? left.rows : left.columns;
  const size_t block = spreads_left || spreads_right ? 128 : depth;  // The copies stay in cache.
  thread_local std::vector<float> left_room, right_room;
  for (size_t first = 0; first < depth; first += block) {
    const size_t count = std::min(block, depth - first);
    Part a{left.is_turned ? left.row(first) : left.data + first, left.columns};
    Part b{right.is_turned ? right.data + first : right.row(first), right.columns};
    if (spreads_left) a = spread(a, count, left_room);
    if (spreads_right) b = spread(b, count, right_room);
    if (dnnl_sgemm(left.is_turned ? 'T' : 'N', right.is_turned ? 'T' : 'N', dim(result.rows), dim(result.columns),
                   dim(count), 1, a.first, dim(a.stride), b.first, dim(b.stride), accumulates || first > 0 ? 1 : 0,
                   result.data, dim(result.columns)) != dnnl_success) {
      throw Error("oneDNN could not multiply two matrices");
    }
  }
}

}  // namespace raylite::cpu
