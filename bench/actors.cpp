// Prints one line of JSON: actors MODE, where MODE is one of
//   calls [NODE]  the speed of calls to an actor on this node, or on that one
//   spawn         how fast actors start
//   scale         1,000 live actors, and the memory over a million calls
//   zeromq        the same small calls over a bare, encrypted ZeroMQ connection

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <numeric>

#include "actors/runtime.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/wire/network.hpp"

using namespace raylite;

namespace {

double resident_mb() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return static_cast<double>(pages * sysconf(_SC_PAGESIZE)) / 1e6;
}

struct Echo {
  int ping() const { return 1; }
  double memory() const { return resident_mb(); }

  /// In several sums at once, as NumPy does for the peer.
  double total(std::span<const double> array) const {
    std::array<double, 8> sums{};
    for (size_t i = 0; i + sums.size() <= array.size(); i += sums.size()) {
      for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += array[i + lane];
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }
};
RAYLITE_ACTOR(Echo, ping, memory, total);

double seconds(const auto& work) {
  const auto start = Clock::now();
  work();
  return seconds_since(start);
}

double median_seconds(int count, const auto& work) {
  std::vector<double> times(count);
  for (double& time : times) time = seconds(work);
  std::ranges::sort(times);
  return times[count / 2];
}

void ping_all(const std::vector<Actor<Echo>>& actors) {
  std::vector<Future<int>> answers;
  for (const auto& actor : actors) answers.push_back(actor.call<&Echo::ping>());
  get_all(answers);
}

std::string small_calls(const auto& round_trip, const auto& thousand_calls) {
  thousand_calls();
  const double latency = median_seconds(2000, round_trip);
  return fmt::format(R"("round_trip_us": {}, "pipelined_calls_per_s": {})", latency * 1e6,
                     1000 / median_seconds(100, thousand_calls));
}

std::string calls(const std::string& node) {
  const auto echo = spawn<Echo>({.node = node});
  const std::vector thousand(1000, echo);
  const std::vector<double> array(8 << 20, 0.5);
  const std::string small = small_calls([&] { echo.call<&Echo::ping>().get(); }, [&] { ping_all(thousand); });
  const double large = median_seconds(20, [&] { echo.call<&Echo::total>(array).get(); });
  return fmt::format(R"({}, "argument_64mb_gb_per_s": {})", small,
                     static_cast<double>(array.size() * sizeof(double)) / large / 1e9);
}

std::vector<Actor<Echo>> start_actors(int count) {
  std::vector<Actor<Echo>> actors(count);
  for (auto& actor : actors) actor = spawn<Echo>();
  ping_all(actors);
  return actors;
}

std::string scale() {
  std::vector<Actor<Echo>> crowd;
  const double start = seconds([&] { crowd = start_actors(1000); });
  std::this_thread::sleep_for(15s);  // Longer than the heartbeat's deadline.
  ping_all(crowd);
  const std::vector thousand(1000, crowd[0]);
  const auto memory_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) ping_all(thousand);
    return std::pair(resident_mb(), crowd[0].call<&Echo::memory>().get());
  };
  const auto [caller, actor] = memory_after(20);
  const auto [caller_later, actor_later] = memory_after(1000);
  return fmt::format(R"("thousand_actors_s": {}, "caller_growth_mb": {}, "actor_growth_mb": {})", start,
                     caller_later - caller, actor_later - actor);
}

std::string zeromq() {
  const wire::ClusterKey key(wire::ClusterKey::new_token());
  Pipe address;
  if (fork() == 0) {
    wire::Network network(key);
    wire::Socket listener = network.listen(1000);
    dprintf(address.writer.get(), "%s", listener.address().c_str());
    for (int in_a_row = 0;; std::exchange(in_a_row, 0) == 1 ? listener.wait_eagerly(1s) : listener.wait(1s)) {
      for (; const auto message = listener.try_receive(); ++in_a_row) {
        if (message->bytes().empty()) _exit(0);
        listener.send_to(message->sender(), "1");
      }
    }
  }
  wire::Network network(key);
  wire::Socket socket = network.connect(read_some(address.reader.get()), 1000);
  const auto exchange = [&](int count) {
    for (int call = 0; call < count; ++call) socket.send("ping");
    while (count > 0) {
      if (socket.try_receive()) {
        --count;
      } else {
        count == 1 ? socket.wait_eagerly(1s) : socket.wait(1s);
      }
    }
  };
  std::string figures = small_calls([&] { exchange(1); }, [&] { exchange(1000); });
  socket.send("");
  wait(nullptr);
  return figures;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "calls";
  std::optional<Runtime> runtime;
  if (mode != "zeromq") runtime.emplace(argc, argv);
  std::string figures;
  if (mode == "zeromq") figures = zeromq();
  if (mode == "calls") figures = calls(argc > 2 ? argv[2] : "");
  if (mode == "spawn") figures = fmt::format(R"("actors_started_per_s": {})", 20 / seconds([] { start_actors(20); }));
  if (mode == "scale") figures = scale();
  print_line("{" + figures + "}");
}
