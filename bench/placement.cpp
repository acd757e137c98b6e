// Prints how long the head takes to place ten actors on each of more and more simulated nodes.

#include "base/log.hpp"
#include "tests/scheduler/simulation.hpp"

int main() {
  using namespace raylite;
  for (const int nodes : {125, 250, 500, 1000}) {
    test::Simulation cluster(1, nodes);
    cluster.checks_every_event = false;
    const int actors = nodes * test::Simulation::cores_per_node;
    const auto start = Clock::now();
    for (int actor = 0; actor < actors; ++actor)
      cluster.spawn(1, 1, actor % 2 == 0 ? scheduler::Placement::pack : scheduler::Placement::spread);
    print_line(fmt::format("{} nodes, {} actors: {:.1f} ms", nodes, actors, 1000 * seconds_since(start)));
  }
}
