#include "tests/scheduler/simulation.hpp"

#include "tests/support/test.hpp"

TEST_CASE("under any faults the head stays safe, and afterwards places all that fits") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    CHECK_NOTHROW([&] {
      Simulation cluster(seed, 1 + static_cast<int>(seed % 6));
      cluster.has_faults = true;
      for (int turn = 0; turn < 100; ++turn) {
        cluster.do_something();
        cluster.advance(Millis(50 * (1 + (seed + turn) % 20)));
      }
      cluster.has_faults = false;
      cluster.advance(30s);
      cluster.check_all_placeable_is_placed();
    }());
  }
}

TEST_CASE("the head holds 1,000 nodes and 10,000 actors, also through faults") {
  Simulation cluster(1, 1000);
  cluster.checks_every_event = false;
  for (int actor = 0; actor < 10'000; ++actor)
    cluster.spawn(1, 1, actor % 2 == 0 ? scheduler::Placement::pack : scheduler::Placement::spread);
  cluster.advance(2s);
  CHECK(std::ranges::count(cluster.status().actors, scheduler::ActorState::running, &scheduler::ActorInfo::state) ==
        10'000);
  cluster.has_faults = true;
  for (int turn = 0; turn < 30; ++turn) cluster.do_something();
  cluster.advance(2s);
  cluster.has_faults = false;
  cluster.advance(13s);
  CHECK_NOTHROW(cluster.check_all_placeable_is_placed());
}
