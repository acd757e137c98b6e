// The most float32 arithmetic that all cores can do: raylite's product kernel, on matrices that stay in cache.

#include "base/clock.hpp"
#include "base/log.hpp"
#include "models/cpu/patches.hpp"
#include "models/cpu/simd.hpp"

using namespace raylite;

int main() {
  constexpr int rows = 24, depth = 96, width = 64, repeats = 500'000;
  const cpu::Scratch<> left(size_t{rows} * depth), right(size_t{depth} * width), result(size_t{rows} * width);
  const auto left_rows = cpu::multiples(rows, depth), columns = cpu::multiples(depth, 1),
             result_rows = cpu::multiples(rows, width);
  const auto began = Clock::now();
  cpu::share_out(cpu::thread_count(), [&](size_t, size_t, int thread) {
    cpu::simd::multiply_each({left[thread].data(), left_rows, columns, right[thread].data(), width, width,
                              result[thread].data(), result_rows},
                             repeats, {});
  });
  print_line(fmt::format(R"({{"gflops": {}}})",
                         2e-9 * rows * depth * width * repeats * cpu::thread_count() / seconds_since(began)));
}
