#include <algorithm>

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/output.hpp"
#include "trainer/group/worker_group.hpp"

namespace raylite::cli {
namespace {

constexpr Millis answer_timeout = 5s;
constexpr size_t probe_bytes = 4 << 20;
constexpr double slow_share_of_median = 0.5;

struct PairSpeed {
  double round_trip_us = 0;
  double megabytes_per_s = 0;  ///< 0 if it is unreachable.
  RAYLITE_FIELDS(round_trip_us, megabytes_per_s)
};

struct NetworkProbe {
  void take(std::string_view) const {}
  PairSpeed measure(const Actor<NetworkProbe>& other) const;
};
RAYLITE_ACTOR(NetworkProbe, take, measure);

/// As interrupts, since the other is busy measuring too.
PairSpeed NetworkProbe::measure(const Actor<NetworkProbe>& other) const {
  const auto best_seconds = [&](const std::string& payload, int tries, Millis timeout) {
    double best = timeout / 1.0s;
    for (; tries > 0; --tries) {
      const auto start = Clock::now();
      other.interrupt<&NetworkProbe::take>(payload).get(timeout);
      best = std::min(best, seconds_since(start));
    }
    return best;
  };
  try {
    return {1e6 * best_seconds("", 20, answer_timeout),
            probe_bytes / 1e6 / best_seconds(std::string(probe_bytes, 0), 3, 4 * answer_timeout)};
  } catch (const Error&) {
    return {};
  }
}

/// Every ordered pair, in rounds in which each node sends once and receives once.
Json check_pairs(const std::vector<scheduler::NodeInfo>& nodes) {
  std::vector<Actor<NetworkProbe>> probes;
  for (const auto& node : nodes) probes.push_back(spawn<NetworkProbe>({.node = node.id}));
  Json pairs = Json::array();
  std::vector<double> speeds;
  for (size_t distance = 1; distance < nodes.size(); ++distance) {
    std::vector<Future<PairSpeed>> round;
    for (size_t from = 0; from < nodes.size(); ++from)
      round.push_back(probes[from].call<&NetworkProbe::measure>(probes[(from + distance) % nodes.size()]));
    const auto deadline = Clock::now() + 16 * answer_timeout;
    for (size_t from = 0; from < nodes.size(); ++from) {
      PairSpeed measured;
      try {
        measured = round[from].get(time_until(deadline));
      } catch (const Error& error) {
        log::warning("node {}: {}", nodes[from].id, error.what());
      }
      const auto [round_trip_us, speed] = measured;
      if (speed > 0) speeds.push_back(speed);
      const auto& to = nodes[(from + distance) % nodes.size()];
      pairs.push_back({{"from", nodes[from].id},
                       {"from_host", wire::host_of(nodes[from].address)},
                       {"to", to.id},
                       {"to_host", wire::host_of(to.address)},
                       {"round_trip_us", round_trip_us},
                       {"mb_per_s", speed}});
    }
  }
  std::ranges::sort(speeds);
  for (Json& pair : pairs) {
    const double speed = pair["mb_per_s"];
    pair["state"] = speed == 0                                                 ? "unreachable"
                    : speed < slow_share_of_median * speeds[speeds.size() / 2] ? "slow"
                                                                               : "ok";
  }
  for (const auto& probe : probes) probe.kill();
  return pairs;
}

/// The least of several times, after checking the sum.
double time_allreduce(Rank& rank, size_t count) {
  const Allocation memory = rank.device().allocate(count * sizeof(float), Device::Use::collective);
  const Elements data(memory.get(), count, ElementType::float32, rank.device());
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 251 + rank.index());
  double best = 1e9;
  for (int run = 0; run < (count < 100'000 ? 30 : 3); ++run) {
    rank.device().upload(data.data, values.data(), data.bytes());
    data.slice(0, 1).to_vector<float>();  // Waits for the device.
    rank.collectives().barrier();
    const auto start = Clock::now();
    rank.collectives().allreduce(data);
    data.slice(0, 1).to_vector<float>();
    best = std::min(best, seconds_since(start));
  }
  const size_t size = rank.size();
  const size_t sum_of_ranks = size * (size - 1) / 2;
  for (size_t i = 0; const float sum : data.to_vector<float>()) {
    if (sum != static_cast<float>(i++ % 251 * size + sum_of_ranks)) throw Error("an allreduce gave a wrong sum");
  }
  return best;
}

Json check_allreduce(const std::vector<scheduler::NodeInfo>& nodes) {
  int gpus = 0;
  for (const auto& node : nodes) gpus += node.has_gpu_module ? node.free.gpus : 0;
  const bool on_gpus = gpus > 1;
  const int workers = on_gpus ? gpus : std::max(static_cast<int>(nodes.size()), 2);
  WorkerGroup group({.workers = workers,
                     .cpus = 0,
                     .gpus = on_gpus ? 1 : 0,
                     .placement = Placement::spread,
                     .collective_timeout = 60s});

  Json sizes = Json::array();
  for (const size_t bytes : {4, 4 << 10, 256 << 10, 16 << 20}) {
    const double seconds = std::ranges::max(group.run<time_allreduce>(bytes / sizeof(float)));
    sizes.push_back(
        {{"bytes", bytes}, {"us", 1e6 * seconds}, {"mb_per_s", static_cast<double>(bytes) / 1e6 / seconds}});
  }
  const auto& choice = group.lineup().choice;
  return {{"ranks", workers}, {"transport", name_of(choice.kind)}, {"reason", choice.reason}, {"sizes", sizes}};
}

void print_report(const Json& pairs, const Json& allreduce) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  int troubled = 0;
  for (const Json& pair : pairs) {
    if (pair["state"] == "ok") continue;
    ++troubled;
    print_line(
        fmt::format("From {} ({}) to {} ({}): {}{}", text(pair["from"]), text(pair["from_host"]), text(pair["to"]),
                    text(pair["to_host"]), text(pair["state"]),
                    pair["state"] == "slow" ? fmt::format(", {:.1f} MB/s", pair["mb_per_s"].get<double>()) : ""));
  }
  if (!pairs.empty() && troubled == 0) print_line("Every node reaches every other, and no pair is slow.");
  if (allreduce.is_null()) return;
  print_line(fmt::format("Allreduce on {} ranks is right, over {}: {}.", allreduce["ranks"].get<int>(),
                         text(allreduce["transport"]), text(allreduce["reason"])));
  std::vector<std::vector<std::string>> rows{{"BYTES", "MICROSECONDS", "MB/S"}};
  for (const Json& size : allreduce["sizes"]) {
    rows.push_back({with_commas(size["bytes"]), fmt::format("{:.1f}", size["us"].get<double>()),
                    fmt::format("{:.1f}", size["mb_per_s"].get<double>())});
  }
  print_table(rows);
}

}  // namespace

int check(const Common& common) {
  const AnyCluster any(common.cluster);
  actors::Cluster cluster(any.access(), "check");
  const auto nodes = cluster.nodes();
  const Json pairs = check_pairs(nodes);
  const bool is_connected =
      std::ranges::none_of(pairs, [](const Json& pair) { return pair["state"] == "unreachable"; });
  const Json allreduce = is_connected ? check_allreduce(nodes) : Json();
  common.json ? print_json({{"pairs", pairs}, {"allreduce", allreduce}}) : print_report(pairs, allreduce);
  return is_connected ? 0 : exit_failed;
}

}  // namespace raylite::cli
