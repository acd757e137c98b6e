#include "models/cpu/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace raylite::cpu {
namespace {

/// Other architectures handle denormals at full speed.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | flush_results | zero_inputs); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_results = 0x8000, zero_inputs = 0x40;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

int thread_count() {
  static const int count = omp_get_max_threads();
  return count;
}

void share_out(size_t count, const std::function<void(size_t first, size_t last, int thread)>& work) {
  const int threads = thread_count();
#pragma omp parallel for schedule(static) if (threads > 1 && count > 1)
  for (int thread = 0; thread < threads; ++thread) {
    [[maybe_unused]] const FlushDenormals flush;
    const size_t first = count * thread / threads;
    const size_t last = count * (thread + 1) / threads;
    if (first < last) work(first, last, thread);
  }
}

void collect(const Scratch<>& partial_sums, float* total) {
  std::fill_n(total, partial_sums[0].size(), 0.0F);
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (float* sum = total; float& part : partial_sums[thread]) *sum++ += std::exchange(part, 0.0F);
  }
}

}  // namespace raylite::cpu
