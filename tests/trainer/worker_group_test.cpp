#include "trainer/group/worker_group.hpp"

#include <csignal>
#include <thread>

#include "tests/support/runtime.hpp"

TEST_CASE_METHOD(WithRuntime, "a function runs on every rank, with arguments, collectives and events") {
  std::vector<double> reported;
  WorkerGroup group({.workers = 3,
                     .collective = GENERATE(CollectiveKind::shared_memory, CollectiveKind::ring),
                     .on_event = [&](const Event& event) { reported.push_back(event.number("rank")); }});
  const auto sums = group.run(
      [](Rank& rank, int scale) {
        std::vector values{rank.index() * scale, rank.size(), rank.local_size()};
        rank.collectives().allreduce(values);
        rank.report(Event("hello").set("rank", rank.local_index()));
        return values;
      },
      10);
  CHECK(sums == std::vector(3, std::vector{30, 9, 9}));
  std::ranges::sort(reported);
  CHECK(reported == std::vector{0.0, 1.0, 2.0});
}

TEST_CASE_METHOD(WithRuntime, "a command takes effect at the same step on all ranks") {
  std::optional<WorkerGroup> group;
  group.emplace(GroupOptions{.workers = 3, .on_event = [&](const Event&) { group->send_command("now"); }});
  const auto steps = group->run(
      [](Rank& rank, bool with_collective) {
        std::vector<int> commanded;
        for (int step = 0; commanded.size() < 5; ++step) {
          if (with_collective) rank.collectives().barrier();
          if (rank.index() == 0 && step % 20 == 0 && step < 100) rank.report(Event("ready"));
          commanded.insert(commanded.end(), rank.commit().size(), step);
        }
        return commanded;
      },
      GENERATE(false, true));
  CHECK(steps == std::vector(3, steps[0]));
}

TEST_CASE_METHOD(WithRuntime, "one rank's error frees the others, and the group can be used again") {
  WorkerGroup group({.workers = 3, .collective = GENERATE(CollectiveKind::shared_memory, CollectiveKind::ring)});
  const auto fail_on = [](Rank& rank, int failing) {
    if (rank.index() == failing) throw Error("bad luck");
    rank.collectives().barrier();
    return rank.index();
  };
  CHECK_THROWS_WITH(group.run(fail_on, 1), "rank 1: bad luck");
  CHECK(group.run(fail_on, -1) == std::vector{0, 1, 2});
}

TEST_CASE_METHOD(WithRuntime, "a killed rank is named") {
  const auto die = [](Rank& rank) {
    if (rank.index() == 1) raise(SIGKILL);
    rank.collectives().barrier();
  };
  CHECK_THROWS_WITH(WorkerGroup({.workers = 2}).run(die), Says("rank 1 was lost") && Says("signal 9"));
}

TEST_CASE_METHOD(WithRuntime, "a killed or stopped peer gives every other rank an error, never a wrong sum") {
  WorkerGroup group({.workers = 4,
                     .collective = GENERATE(CollectiveKind::shared_memory, CollectiveKind::ring),
                     .collective_timeout = 2s});
  const auto sum_until_it_fails = [](Rank& rank, int signal, const std::string& folder) {
    for (bool is_right = true, is_doomed = rank.index() == 2;;) {
      try {
        std::vector<int> ones(500'000, 1);
        rank.collectives().allreduce(ones);
        is_right = is_right && std::ranges::count(ones, 4) == std::ssize(ones);
        if (std::exchange(is_doomed, false))  // Only now is the group sure to have formed.
          std::thread([signal] { std::this_thread::sleep_for(30ms), raise(signal); }).detach();
      } catch (const CollectiveError&) {
        write_file(fmt::format("{}/verdict{}", folder, rank.index()), is_right ? "right" : "wrong");
        throw;
      }
    }
  };
  CHECK_THROWS(group.run(sum_until_it_fails, GENERATE(SIGKILL, SIGSTOP), folder.path().string()));
  for (const char* verdict : {"verdict0", "verdict1", "verdict3"}) {
    REQUIRE(eventually([&] { return fs::exists(folder / verdict); }));
    CHECK(read_file(folder / verdict) == "right");
  }
}
