#include "trainer/launcher/launcher.hpp"

#include <csignal>
#include <sstream>
#include <thread>

#include "actors/cluster.hpp"
#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "trainer/group/worker_group.hpp"
#include "trainer/launcher/child.hpp"
#include "trainer/launcher/variables.hpp"

namespace raylite::launcher {
namespace {

constexpr Millis tick = 100ms;
constexpr Millis grace_after_failure = 5s;
constexpr Millis grace_after_cancelling = 25s;

/// A shell's, for a program that it cannot run. Trying again would not help.
bool is_hopeless(int status) { return status == 126 || status == 127; }

template <class T>
std::vector<T> gather(Rank& rank, const T& own) {
  const std::string encoded = wire::encode(own);
  const auto all = rank.collectives().allgather(std::vector<uint8_t>(encoded.begin(), encoded.end()));
  std::vector<T> values;
  for (const char* next = reinterpret_cast<const char*>(all.data); const size_t count : all.counts)
    values.push_back(wire::decode<T>({std::exchange(next, next + count), count}));
  return values;
}

std::map<std::string, std::string> environment_of(Rank& rank, const Request& request, int restarts) {
  const actors::Cluster& cluster = actors::Cluster::current();
  // They hold their ports until all ranks have chosen.
  const wire::Socket for_torch = cluster.network().listen(1);
  const wire::Socket for_tensorflow = cluster.network().listen(1);
  Seat own{cluster.access().node, for_torch.address(), for_tensorflow.address()};
  std::istringstream gpus(environment_variable("CUDA_VISIBLE_DEVICES").value_or(""));
  for (std::string gpu; std::getline(gpus, gpu, ',');) own.gpus.push_back(gpu);

  auto environment = variables_for(gather(rank, own), rank.index());
  environment.insert({{"TORCHELASTIC_RUN_ID", cluster.job()},
                      {"TORCHELASTIC_RESTART_COUNT", std::to_string(restarts)},
                      {"TORCHELASTIC_MAX_RESTARTS", std::to_string(request.max_restarts)}});
  const std::string interface = wire::interface_of(cluster.access().interface.host);
  for (const auto& [name, value] : {std::pair<const char*, std::string>{"GLOO_SOCKET_IFNAME", interface},
                                    {"NCCL_SOCKET_IFNAME", "=" + interface},
                                    {"PYTHONUNBUFFERED", "1"}})
    environment[name] = environment_variable(name).value_or(value);
  for (const auto& [name, value] : request.environment) environment[name] = value;
  return environment;
}

struct Outcome {
  int status = 0;
  std::string reason;
  double time = 0;
  RAYLITE_FIELDS(status, reason, time)
};

/// Until all ranks' commands have succeeded, one has failed, or the job is cancelled. All ranks return the same.
Outcome attend_together(Rank& rank, Child& child) {
  for (std::optional<Outcome> own;;) {
    if (own) {
      std::this_thread::sleep_for(tick);
    } else if (const auto status = child.attend(Clock::now() + tick)) {
      own = {status->code, fmt::format("rank {} {}", rank.index(), status->description), unix_seconds()};
    }
    auto all = gather(rank, own);
    if (!rank.commit().empty()) {
      child.stop(grace_after_cancelling);
      return {exit_failed};
    }
    std::erase_if(all, [](const auto& outcome) { return outcome && outcome->status == 0; });
    if (all.empty()) return {};
    std::erase_if(all, [](const auto& outcome) { return !outcome; });
    if (all.empty()) continue;
    child.stop(grace_after_failure);
    return std::ranges::min_element(all, {}, [](const auto& outcome) { return outcome->time; })
        ->value();  // The others' failures follow from the first.
  }
}

Outcome attempt(Rank& rank, const Request& request, int restarts) {
  Child child(request.command, environment_of(rank, request, restarts), [&](std::string_view line) {
    rank.report(Event("output").set("rank", rank.index()).set("text", std::string(line)));
  });
  try {
    return attend_together(rank, child);
  } catch (...) {  // The group is changing.
    child.stop(grace_after_failure);
    throw;
  }
}

/// Like torchrun, it starts all commands afresh when one fails or the group changes. Only failures count to the limit.
Outcome run_on_rank(Rank& rank, const Request& request, int first_restarts) {
  struct {
    int starts;
    int failures;
    bool is_cancelled;
  } counts{first_restarts, first_restarts, false};
  Outcome outcome;
  const auto report = [&](const Event& event) {
    if (rank.index() == 0) rank.report(event);
  };
  const auto work = [&] {
    while (!counts.is_cancelled) {
      outcome = attempt(rank, request, counts.starts++);
      counts.is_cancelled = outcome.status != 0 && outcome.reason.empty();
      if (outcome.status == 0 || counts.is_cancelled || is_hopeless(outcome.status) ||
          counts.failures >= request.max_restarts)
        return;
      report(Event("restart").set(
          "message", fmt::format("{}; restart {} of {}", outcome.reason, ++counts.failures, request.max_restarts)));
    }
  };
  rank.elastic({.saved = {State::value(counts)}}, work, [&](const Resize& resize) {
    report(Event("restart").set(
        "message", fmt::format("starting again on {}: {}", counted(resize.workers, "worker"), resize.reason)));
  });
  return outcome;
}

GroupOptions staff(const Request& request, const std::vector<scheduler::NodeInfo>& nodes) {
  const int gpus = request.gpus_per_worker.value_or(has_gpus(nodes) ? 1 : 0);
  int room = 0;
  for (const auto& node : nodes) room += gpus == 0 ? 0 : node.free.room_for({.gpus = gpus}, INT32_MAX);
  const int by_default = std::max(room, 1);
  return {.workers = request.most_workers > 0 ? request.most_workers : by_default,
          .min_workers = request.least_workers > 0 ? request.least_workers : by_default,
          .max_restarts = request.max_restarts,
          .cpus = 0,
          .gpus = gpus,
          .computes_on_gpus = false,
          // Without GPUs nothing else would take the ranks to other nodes.
          .placement = gpus > 0 ? Placement::pack : Placement::spread,
          .wait_seconds = request.wait_seconds,
          .collective = CollectiveKind::ring};
}

}  // namespace

int drive(Runtime& runtime) {
  const auto request = wire::decode<Request>(runtime.input());
  SignalQueue signals{SIGTERM, SIGINT};
  std::optional<int> signal;
  std::optional<WorkerGroup> group;
  bool has_formed = false;
  GroupOptions options = staff(request, runtime.nodes());
  options.on_formed = [&](const Lineup&) { has_formed = true; };
  options.wakeup_fd = signals.fd();
  options.on_wakeup = [&] {
    signal = signals.take();
    if (!has_formed) throw Error("cancelled");
    group->send_command("stop");
    group->accept_any_size();
  };

  Outcome outcome;
  for (int restarts = 0;; ++restarts) {
    try {
      outcome = group.emplace(options).run<run_on_rank>(request, restarts).at(0);
    } catch (const Error& error) {
      outcome = {exit_failed, error.what()};
      if (dynamic_cast<const StateLost*>(&error) != nullptr && restarts < request.max_restarts && !signal) continue;
    }
    break;
  }
  if (signal) outcome = {exit_status_for_signal(*signal), "cancelled"};
  if (outcome.status == 0) return 0;
  print_line(Event("error").set("message", outcome.reason).set("exit_status", outcome.status).to_json());
  return exit_failed;
}

}  // namespace raylite::launcher
