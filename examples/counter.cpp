// An actor is a plain class that runs in a process of its own.

#include <cstdio>

#include "actors/runtime.hpp"

struct Counter {
  explicit Counter(int start) : total(start) {}

  int add(int amount) {
    std::printf("adding %d\n", amount);
    return total += amount;
  }

  int total;
};
RAYLITE_ACTOR(Counter, add);

int main(int argc, char** argv) {
  raylite::Runtime runtime(argc, argv);  // Joins the running cluster, or starts a private one.
  const auto counter = runtime.spawn<Counter>({.max_restarts = 2}, 10);
  const raylite::Future<int> total = counter.call<&Counter::add>(5);
  std::printf("%d\n", total.get());
}
