// A ring allreduce written with actors alone. Each part of the vector goes around the ring once to be summed, and once
// more to be copied. (A WorkerGroup has a far faster one built in.)

#include <cstdio>

#include "actors/runtime.hpp"

using raylite::Actor;
using raylite::Future;
using Part = std::vector<double>;

class Link {
 public:
  void begin(Actor<Link> next, std::vector<Part> parts) {
    next_ = std::move(next);
    parts_ = std::move(parts);
  }

  /// Returning the next call's future leaves this actor free for the other parts meanwhile.
  Future<void> pass(size_t index, const Part& arriving, size_t hop);

  std::vector<Part> parts() const { return parts_; }

 private:
  Actor<Link> next_;
  std::vector<Part> parts_;
};
RAYLITE_ACTOR(Link, begin, pass, parts);

Future<void> Link::pass(size_t index, const Part& arriving, size_t hop) {
  const size_t size = parts_.size();
  Part& own = parts_[index];
  for (size_t i = 0; i < arriving.size(); ++i) own[i] = arriving[i] + (hop < size ? own[i] : 0);
  if (hop < 2 * size - 2) return next_.call<&Link::pass>(index, own, hop + 1);
  const raylite::Promise<void> done;
  done.set();
  return done.future();
}

int main(int argc, char** argv) {
  const raylite::Runtime runtime(argc, argv);
  constexpr int size = 4;
  const auto ring = raylite::spawn_gang<Link>(size, {.placement = raylite::Placement::spread});

  std::vector<Future<void>> calls;
  for (int rank = 0; rank < size; ++rank) {
    calls.push_back(ring[rank].call<&Link::begin>(ring[(rank + 1) % size], std::vector(size, Part(2, rank + 1.0))));
  }
  get_all(std::exchange(calls, {}));
  for (int rank = 0; rank < size; ++rank) calls.push_back(ring[rank].call<&Link::pass>(rank, Part(), 0));
  get_all(calls);

  for (const auto& link : ring) {
    for (const Part& part : link.call<&Link::parts>().get()) std::printf("%g %g ", part[0], part[1]);
    std::printf("\n");
  }
}
