#include <csignal>
#include <fstream>
#include <thread>

#include "tests/support/runtime.hpp"
#include "trainer/group/worker_group.hpp"

namespace {

enum class Phase : uint8_t { before_reducing, before_committing, after_committing, at_the_end };

/// True for the first caller only, in any process.
bool is_first_time(const std::string& folder, const std::string& what) {
  return fs::create_directory(fs::path(folder) / what);
}

struct Tally {
  int64_t total = 0;
  int steps_run = 0;
  int resizes = 0;
  int index = 0;
  RAYLITE_FIELDS(total, steps_run, resizes, index)
};

/// Adds up 0 to 119, twelve numbers a step. It changes its state before it reduces, so a failure must roll that back.
Tally add_up(Rank& rank, const std::function<void(Phase, int step)>& hazard) {
  Tally tally;
  int step = 0;
  const auto body = [&] {
    while (step < 10) {
      ++tally.steps_run;
      const int current = step++;
      std::vector<int64_t> part(30'000);
      for (int item = rank.index(); item < 12; item += rank.size()) part[0] += 12 * current + item;
      hazard(Phase::before_reducing, current);
      rank.collectives().allreduce(part);
      tally.total += part[0];
      hazard(Phase::before_committing, current);
      rank.commit();
      hazard(Phase::after_committing, current);
    }
    hazard(Phase::at_the_end, 5);
  };
  rank.elastic({.saved = {State::value(step), State::value(tally.total)}}, body,
               [&](const Resize&) { ++tally.resizes; });
  tally.index = rank.index();
  return tally;
}

constexpr int64_t right_total = 119 * 120 / 2;

}  // namespace

TEST_CASE_METHOD(WithRuntime, "any rank can be killed in any phase, and at most one step is redone") {
  const Phase phase =
      GENERATE(Phase::before_reducing, Phase::before_committing, Phase::after_committing, Phase::at_the_end);
  const int victim = GENERATE(0, 2);
  const int least = GENERATE(1, 3);
  CAPTURE(phase, victim, least);
  const auto with_a_kill = [](Rank& rank, Phase when, int who, const std::string& marks) {
    return add_up(rank, [&](Phase now, int step) {
      if (now == when && step == 5 && rank.index() == who && is_first_time(marks, "kill")) raise(SIGKILL);
    });
  };
  WorkerGroup group({.workers = 3,
                     .min_workers = least,
                     .collective = victim == 0 ? CollectiveKind::ring : CollectiveKind::automatic});
  const auto tallies = group.run(with_a_kill, phase, victim, folder.path().string());
  CHECK(std::ssize(tallies) >= std::max(least, 2));
  for (const Tally& tally : tallies) {
    CHECK(tally.total == right_total);
    CHECK(tally.steps_run <= 11);
    CHECK(tally.resizes >= 1);
    // A fixed group keeps its order, so the replacement, which has run the fewest steps, has the victim's rank.
    if (least == 3) CHECK((tally.steps_run < 9) == (tally.index == victim));
  }
}

TEST_CASE_METHOD(WithRuntime, "an elastic group does not wait for a joiner that is slow or dies") {
  const auto with_a_bad_joiner = [](Rank& rank, bool dies, const std::string& marks) {
    if (fs::exists(fs::path(marks) / "kill")) {
      is_first_time(marks, "joiner");
      dies ? raise(SIGKILL) : pause();
    }
    return add_up(rank, [&](Phase, int step) {
      if (step == 2 && rank.index() == 1 && is_first_time(marks, "kill")) raise(SIGKILL);
      if (step == 7) eventually([&] { return fs::exists(fs::path(marks) / "joiner"); });
    });
  };
  const auto tallies = WorkerGroup({.workers = 2, .min_workers = 1})
                           .run(with_a_bad_joiner, GENERATE(false, true), folder.path().string());
  REQUIRE(tallies.size() == 1);
  CHECK(tallies[0].total == right_total);
}

TEST_CASE_METHOD(WithRuntime, "a worker whose replacements keep dying is still replaced while the others go on") {
  const auto until_whole_again = [](Rank& rank, const std::string& marks) {
    if (fs::exists(fs::path(marks) / "kill") && is_first_time(marks, "replacement")) raise(SIGKILL);
    bool has_shrunk = false;
    rank.elastic({.saved = {State::value(has_shrunk)}}, [&] {
      if (rank.index() == 1 && is_first_time(marks, "kill")) raise(SIGKILL);
      for (; !has_shrunk || rank.size() == 1; rank.commit()) has_shrunk |= rank.size() == 1;
    });
    return rank.size();
  };
  WorkerGroup group({.workers = 2, .min_workers = 1, .max_restarts = 1});
  CHECK(group.run(until_whole_again, folder.path().string()) == std::vector{2, 2});
}

TEST_CASE_METHOD(WithRuntime,
                 "a worker that crashes every time ends the run, with its rank, node, signal and last words") {
  const auto doomed = [](Rank& rank) {
    return add_up(rank, [&](Phase phase, int step) {
      if (phase != Phase::before_reducing || step != 3 || rank.index() != 1) return;
      std::puts("oh no");
      raise(SIGUSR1);
    });
  };
  CHECK_THROWS_WITH(WorkerGroup({.workers = 2, .min_workers = 2}).run(doomed),
                    Says("after 3 restarts without progress: rank 1") && Says("on node " + (*runtime)->nodes()[0].id) &&
                        Says("oh no"));
}

TEST_CASE_METHOD(WithRuntime, "a rank that is alive but stuck is replaced after the timeout") {
  const auto gets_stuck = [](Rank& rank, const std::string& marks) {
    return add_up(rank, [&](Phase, int step) {
      if (step == 4 && rank.index() == 1 && is_first_time(marks, "stuck")) pause();
    });
  };
  for (const Tally& tally : WorkerGroup({.workers = 3, .min_workers = 3, .collective_timeout = 2s})
                                .run(gets_stuck, folder.path().string())) {
    CHECK(tally.total == right_total);
  }
}

TEST_CASE_METHOD(WithRuntime, "a joiner that throws is dropped, and the others go on") {
  const TemporaryFolder folder;
  const auto loses_one = [](Rank& rank, const fs::path::string_type& mark) {
    if (fs::exists(mark)) {
      write_file(mark + ".tried", "");
      throw Error("the disk is full");
    }
    return add_up(rank, [&](Phase phase, int step) {
      if (phase != Phase::before_reducing || step != 4) return;
      if (rank.index() == 1) write_file(mark, "");
      if (rank.index() == 1) raise(SIGKILL);
      if (rank.size() == 1) eventually([&] { return fs::exists(mark + ".tried"); });
    });
  };
  CHECK(WorkerGroup({.workers = 2, .min_workers = 1}).run(loses_one, (folder / "mark").string()).at(0).total ==
        right_total);
  CHECK(fs::exists(folder / "mark.tried"));
}

TEST_CASE_METHOD(WithRuntime, "a busy worker is not taken for dead") {
  // Longer than the heartbeat's deadline, with more ranks than cores. RAYLITE_BUSY_SECONDS makes it longer still.
  const auto with_a_long_step = [](Rank& rank, int seconds) {
    return add_up(rank, [&](Phase phase, int step) {
      if (phase != Phase::before_reducing || step != 4) return;
      for (const auto end = Clock::now() + std::chrono::seconds(rank.index() == 0 || seconds > 12 ? seconds : 0);
           Clock::now() < end;)
        continue;
    });
  };
  const char* chosen = std::getenv("RAYLITE_BUSY_SECONDS");
  for (const Tally& tally : WorkerGroup({.workers = 8, .min_workers = 1})
                                .run(with_a_long_step, chosen == nullptr ? 12 : std::atoi(chosen))) {
    CHECK(tally.resizes == 0);
  }
}

TEST_CASE_METHOD(WithRuntime, "ranks that always disagree fail the run instead of regrouping for ever") {
  const auto quarrel = [](Rank& rank) {
    rank.elastic({}, [&] { rank.collectives().allreduce(std::vector<int>(rank.index())); });
  };
  CHECK_THROWS_WITH(WorkerGroup({.workers = 2, .min_workers = 1}).run(quarrel), Says("the ranks disagree"));
}
