// The most float32 arithmetic that all cores can do: oneDNN's product, on matrices that stay in cache.

#include "base/clock.hpp"
#include "base/log.hpp"
#include "models/cpu/matrix.hpp"
#include "models/cpu/threads.hpp"

using namespace raylite;

int main() {
  constexpr size_t side = 960, depth = 192, repeats = 200;
  const cpu::Scratch<> left(side * depth), right(depth * side), result(side * side);
  const auto began = Clock::now();
  cpu::share_out(cpu::thread_count(), [&](size_t, size_t, int thread) {
    for (size_t repeat = 0; repeat < repeats; ++repeat)
      cpu::multiply({left[thread].data(), side, depth}, {right[thread].data(), depth, side},
                    {result[thread].data(), side, side});
  });
  print_line(fmt::format(R"({{"gflops": {}}})",
                         2e-9 * side * depth * side * repeats * cpu::thread_count() / seconds_since(began)));
}
