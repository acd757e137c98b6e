#include <unistd.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "tests/support/runtime.hpp"

namespace {

struct Item {
  std::string name;
  std::map<int, double> prices;
  RAYLITE_FIELDS(name, prices)
};

class Tally {
 public:
  Tally() = default;
  explicit Tally(int start) : total_(start) {
    if (start < 0) throw std::invalid_argument("negative start");
  }
  Tally(const std::string& digits, double scale) : total_(static_cast<int>(std::stoi(digits) * scale)) {}

  int add(int amount) { return total_ += amount; }
  Item echo(Item item) const { return item; }
  int pid() const { return getpid(); }
  void fail(const std::string& message) const { throw std::runtime_error(message); }
  int hold() {
    released_.wait(false);
    return total_;
  }
  void release() {
    released_ = true;
    released_.notify_all();
  }

 private:
  int total_ = 0;
  std::atomic<bool> released_ = false;
};
RAYLITE_ACTOR(Tally, add, echo, pid, fail, hold, release);

}  // namespace

TEST_CASE_METHOD(WithRuntime, "each constructor and any msgpack value can be used") {
  CHECK(spawn<Tally>().call<&Tally::add>(5).get() == 5);
  CHECK(spawn<Tally>({}, 10).call<&Tally::add>(5).get() == 15);
  const auto tally = (*runtime)->spawn<Tally>({}, "20", 1.5);
  CHECK(tally.call<&Tally::add>(5).get() == 35);
  CHECK(tally.call<&Tally::echo>(Item{"tea", {{1, 2.0}}}).get().prices.at(1) == 2.0);
  CHECK(tally.call<&Tally::pid>().get() != getpid());
}

TEST_CASE_METHOD(WithRuntime, "calls run once each and in order, also those made before the actor starts") {
  const auto tally = spawn<Tally>();
  std::vector<Future<int>> totals;
  totals.reserve(10'000);
  for (int call = 0; call < 10'000; ++call) totals.push_back(tally.call<&Tally::add>(1));
  int expected = 0;
  CHECK(std::ranges::all_of(totals, [&](const Future<int>& total) { return total.get() == ++expected; }));
}

TEST_CASE_METHOD(WithRuntime, "many threads can share a handle") {
  const auto tally = spawn<Tally>();
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int call = 0; call < 500; ++call) tally.call<&Tally::add>(1).get();
      });
    }
  }
  CHECK(tally.call<&Tally::add>(0).get() == 2000);
}

TEST_CASE_METHOD(WithRuntime, "an exception arrives with the actor's name, and the actor lives on") {
  const auto tally = spawn<Tally>({.name = "till"});
  const auto failed = tally.call<&Tally::fail>("out of change");
  CHECK_THROWS_AS(failed.get(), ActorThrew);
  CHECK_THROWS_WITH(failed.get(), Says("Tally till") && Says("out of change"));
  CHECK(tally.call<&Tally::add>(1).get() == 1);
  CHECK_THROWS_WITH(spawn<Tally>({}, -1).call<&Tally::add>(1).get(), Says("constructor failed: negative start"));
}

TEST_CASE_METHOD(WithRuntime, "a wait can time out, and an interrupt passes a busy mailbox") {
  const auto tally = spawn<Tally>({}, 7);
  const auto held = tally.call<&Tally::hold>();
  CHECK_THROWS_AS(held.get(20ms), TimedOut);
  CHECK_FALSE(held.is_ready());
  tally.interrupt<&Tally::release>().get();
  CHECK(held.get() == 7);
}

TEST_CASE_METHOD(WithRuntime, "calls to an actor whose process dies fail with the cause") {
  const auto tally = spawn<Tally>();
  const int pid = tally.call<&Tally::pid>().get();
  const auto held = tally.call<&Tally::hold>();
  kill(pid, SIGKILL);
  CHECK_THROWS_AS(held.get(), ActorLost);
  CHECK_THROWS_WITH(tally.call<&Tally::add>(1).get(), Says("killed by signal 9"));
}
