#include <unistd.h>

#include <fstream>
#include <numeric>
#include <thread>

#include "base/environment.hpp"
#include "tests/support/runtime.hpp"
#include "tests/support/sandbox.hpp"

namespace {

struct Frame {
  std::string label;
  std::vector<float> samples;
  RAYLITE_FIELDS(label, samples)
};

bool is_in_shared_memory(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    size_t first = 0;
    size_t last = 0;
    std::sscanf(line.c_str(), "%zx-%zx", &first, &last);
    if (const auto at = reinterpret_cast<size_t>(address); at >= first && at < last)
      return line.find(" r--") != std::string::npos;  // Read-only, so its pages are the file's, and no copy.
  }
  return false;
}

class Clerk {
 public:
  int add(int amount) { return total_ += amount; }
  int restarts() const { return this_actor::info().restarts; }
  std::string node() const { return this_actor::info().node; }
  void crash() const { _exit(3); }

  int ask(const Actor<Clerk>& other, int amount) const;
  Future<int> forward(const Actor<Clerk>& other, int amount) const;
  Actor<Clerk> hire() const;

  Future<int> await_signal() const { return signal_.future(); }
  void signal(int value) const { signal_.set(value); }
  Future<int> break_promise() const { return Promise<int>().future(); }

  std::pair<double, bool> sum(const std::string&, std::span<const double> numbers) const {
    return {std::accumulate(numbers.begin(), numbers.end(), 0.0), is_in_shared_memory(numbers.data())};
  }
  std::pair<double, bool> sum_object(const Object<std::vector<double>>& object) const { return sum("", object.view()); }
  Frame echo(Frame frame) const { return frame; }
  Object<std::string> keep(const std::string& text) const { return put(text); }

  void hold(std::string_view) const { released_.wait(false); }
  void release() {
    released_ = true;
    released_.notify_all();
  }
  void babble() const {
    for (const std::string line(1000, 'x');;) std::puts(line.c_str());
  }

 private:
  int total_ = 0;
  Promise<int> signal_;
  std::atomic<bool> released_ = false;
};
RAYLITE_ACTOR(Clerk, add, restarts, node, crash, ask, forward, hire, await_signal, signal, break_promise, sum,
              sum_object, echo, keep, hold, release, babble);

int Clerk::ask(const Actor<Clerk>& other, int amount) const { return other.call<&Clerk::add>(amount).get(); }
Future<int> Clerk::forward(const Actor<Clerk>& other, int amount) const { return other.call<&Clerk::add>(amount); }
Actor<Clerk> Clerk::hire() const { return spawn<Clerk>(); }

ptrdiff_t objects_in(const fs::path& home) {
  std::error_code ignored;
  return std::ranges::count_if(fs::recursive_directory_iterator(home / "store/objects", ignored),
                               [](const auto& entry) { return entry.is_regular_file(); });
}

}  // namespace

TEST_CASE_METHOD(WithRuntime, "handles pass as arguments and results, and actors spawn and call actors") {
  const auto boss = spawn<Clerk>();
  const auto hired = boss.call<&Clerk::hire>().get();
  CHECK(boss.call<&Clerk::ask>(hired, 2).get() == 2);
  CHECK(boss.call<&Clerk::forward>(hired, 3).get() == 5);
  CHECK(boss.call<&Clerk::forward>(boss, 7).get() == 7);
}

TEST_CASE_METHOD(WithRuntime, "a method can answer later, and futures can be waited for together") {
  const auto clerk = spawn<Clerk>();
  const std::vector futures{clerk.call<&Clerk::await_signal>(), clerk.call<&Clerk::add>(1)};
  CHECK(wait_any(futures) == 1);
  CHECK_THROWS_AS(get_all(futures, 10ms), TimedOut);
  CHECK_THROWS_AS(wait_any(std::vector{futures[0]}, 0ms), TimedOut);
  clerk.call<&Clerk::signal>(9);
  CHECK(get_all(futures) == std::vector{9, 1});
  CHECK_THROWS_WITH(clerk.call<&Clerk::break_promise>().get(), Says("promise was dropped"));
}

TEST_CASE_METHOD(WithRuntime, "a restarted actor and its callers can tell, and kill is for good") {
  const auto clerk = spawn<Clerk>({.max_restarts = 1});
  clerk.call<&Clerk::add>(5).get();
  CHECK_THROWS_WITH(clerk.call<&Clerk::crash>().get(), Says("exited with status 3; it is restarting"));
  CHECK(clerk.call<&Clerk::add>(1).get() == 1);
  CHECK(clerk.call<&Clerk::restarts>().get() == 1);
  CHECK(clerk.info().restarts == 1);
  CHECK_THROWS_WITH(clerk.call<&Clerk::crash>().get(), !Says("restarting"));

  const auto killed = spawn<Clerk>({.max_restarts = 5});
  killed.kill();
  CHECK_THROWS_WITH(killed.call<&Clerk::add>(1).get(), Says("it was killed"));
}

TEST_CASE_METHOD(WithRuntime, "a custom resource is held by one actor at a time") {
  const ActorOptions licensed{.resources = {{"licence", 1}}};
  const auto first = spawn<Clerk>(licensed);
  const auto second = spawn<Clerk>(licensed);
  CHECK(second.info().state == scheduler::ActorState::waiting);
  first.kill();
  CHECK(second.call<&Clerk::add>(1).get() == 1);
  CHECK_THROWS_WITH(spawn_gang<Clerk>(2, licensed), Says("cannot hold 2 workers"));
}

TEST_CASE_METHOD(WithRuntime, "a detached actor outlives its job, and is found by name") {
  spawn<Clerk>({.name = "keeper", .detached = true}).call<&Clerk::add>(4).get();
  spawn<Clerk>({.name = "temp"});
  CHECK_THROWS_WITH(spawn<Clerk>({.name = "keeper"}), Says("cannot both be named"));
  runtime.emplace(folder.path());
  CHECK(find_actor<Clerk>("keeper").call<&Clerk::add>(1).get() == 5);
  CHECK_THROWS_WITH(find_actor<Clerk>("temp"), Says("no actor is named 'temp'"));
}

TEST_CASE("arrays and objects arrive whole on any node, and are read in place where they can be") {
  Sandbox head;
  Sandbox other;
  head.start_head();
  other.join(head, {});
  {
    Driver driver(head / "home");
    const auto clerks = spawn_gang<Clerk>(2, {.placement = Placement::spread});
    CHECK(clerks[0].call<&Clerk::node>().get() != clerks[1].call<&Clerk::node>().get());
    Random random(1);
    for (const auto& clerk : clerks) {
      const bool is_local = clerk.call<&Clerk::node>().get() == driver->nodes()[0].id;
      for (const size_t count : {0, 1, 1000, 20'000, 1'000'000}) {
        std::vector<double> numbers(count, 0.5);
        const auto answer = clerk.call<&Clerk::sum>(std::string(random.between(0, 9), 'x'), numbers);
        const auto object = put(numbers);
        std::ranges::fill(numbers, 0);  // A call takes its arguments as they were.
        CHECK(answer.get() == std::pair(0.5 * count, is_local && count >= 20'000));
        CHECK(clerk.call<&Clerk::sum_object>(object).get() == std::pair(0.5 * count, true));
        const Frame frame{"frame", std::vector<float>(count, 3)};
        CHECK((clerk.call<&Clerk::echo>(frame).get().samples == frame.samples));
      }
      Object<int>().release();  // It names nothing, and must drop nothing.
      const auto kept = clerk.call<&Clerk::keep>("text").get();
      CHECK(get(kept) == "text");
      kept.release();
      CHECK(eventually([&] { return objects_in(other / "home") == 0; }));
      CHECK_THROWS_WITH(kept.get(), Says("was released"));
    }
    CHECK(objects_in(head / "home") == 10);
  }
  CHECK(eventually([&] { return objects_in(head / "home") == 0; }));
}

TEST_CASE_METHOD(WithRuntime, "a fast caller is held back by a slow actor") {
  const auto clerk = spawn<Clerk>();
  const std::string payload(GENERATE(10, 100'000, 20'000'000), 'x');
  const size_t most = std::min<size_t>(4096, (256 << 20) / payload.size() + 1);
  std::atomic<size_t> sent = 0;
  std::jthread caller([&] {
    for (; sent < most + 50; ++sent) clerk.call<&Clerk::hold>(payload);
  });
  REQUIRE(eventually([&] { return sent >= most * 9 / 10; }));
  CHECK_FALSE(eventually([&] { return sent > most; }, 300ms));
  clerk.interrupt<&Clerk::release>();
  caller.join();
  CHECK(clerk.call<&Clerk::add>(1).get() == 1);
}

TEST_CASE("a worker that prints without end has its log capped, and the node still serves") {
  Sandbox box;
  box.start_head();
  {
    const Driver driver(box / "home");
    spawn<Clerk>({.name = "bore", .detached = true}).call<&Clerk::add>(0).get();
  }
  const std::string job = box.ok({"jobs", "--json"}).json()[0]["id"];
  const Driver driver(box / "home");
  find_actor<Clerk>("bore").call<&Clerk::babble>();
  CHECK(eventually([&] {
    Run head = box.launch_program(
        {"sh", "-c", fmt::format("'{}' logs {} | head -n 1", installed_file("raylite").string(), job)});
    return head.status() == 0 && head.out().find("were dropped") != std::string::npos;
  }));
  find_actor<Clerk>("bore").kill();
  size_t bytes = 0;
  for (const auto& file : fs::directory_iterator(box / "home/logs/jobs")) bytes += file.file_size();
  CHECK(bytes < 34 << 20);
}
