#pragma once

#include <functional>
#include <span>

#include "base/device/buffer.hpp"

namespace raylite::cpu {

/// OpenMP's, which oneDNN uses too.
int thread_count();

/// Gives each thread one run of the `count` items. The split is fixed, so results are repeatable. Denormal numbers,
/// which are slow and which decaying optimizer state is full of, count as zero meanwhile.
void share_out(size_t count, const std::function<void(size_t first, size_t last, int thread)>& work);

/// An array for each thread, aligned and zero at first.
template <class T = float>
class Scratch {
 public:
  explicit Scratch(size_t count = 0, int threads = thread_count())
      : count_(count), stride_((count + 63) / 64 * 64), memory_(stride_ * threads * sizeof(T)) {}

  std::span<T> operator[](int thread) const { return memory_.as<T>().subspan(stride_ * thread, count_); }

 private:
  size_t count_;
  size_t stride_;
  Buffer memory_;
};

/// Adds up all threads' arrays in order, and zeroes them for the next pass.
void collect(const Scratch<>& partial_sums, float* total);

}  // namespace raylite::cpu
