#include <unistd.h>

#include <csignal>

#include "base/environment.hpp"
#include "base/wire/codec.hpp"
#include "cli/commands.hpp"
#include "cli/following.hpp"

namespace raylite::cli {
namespace {

/// What finds the user's Python, and tunes its collectives.
bool is_forwarded(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"PATH",        "PYTHONPATH",   "LD_LIBRARY_PATH",
                                                  "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUNBUFFERED"};
  return name.starts_with("NCCL_") || name.starts_with("GLOO_") || std::ranges::count(names, name) > 0;
}

void complete(RunArguments& arguments) {
  launcher::Request& request = arguments.request;
  if (request.command.empty()) throw UsageError("give the command after --, as in `raylite run -- python train.py`");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::string name(text.substr(0, text.find('='))); is_forwarded(name))
      request.environment[name] = text.substr(name.size() + 1);
  }
  for (const std::string& text : arguments.variables) {
    const std::string name = text.substr(0, text.find('='));
    const auto value = name == text ? environment_variable(name.c_str()) : text.substr(name.size() + 1);
    if (name.empty() || !value)
      throw UsageError("--env takes NAME=VALUE, or the name of a variable that is set, not '{}'", text);
    request.environment[name] = *value;
  }
  if (arguments.workers.empty()) return;
  const auto range = blaming("--workers", [&] { return trainer::WorkerRange::parse(arguments.workers); });
  std::tie(request.least_workers, request.most_workers) = std::tie(range.least, range.most);
}

}  // namespace

int run(const Common& common, RunArguments arguments) {
  complete(arguments);
  const auto task = Task::find(common.cluster);
  if (task && task->rank > 0) return task->serve();
  SignalQueue signals{SIGINT, SIGTERM};
  const AnyCluster any(common.cluster, task, signals.fd());
  Connection cluster(any.access());
  launcher::Request& request = arguments.request;
  if (task && arguments.workers.empty() && !has_gpus(cluster.status().nodes))
    request.least_workers = request.most_workers = task->count;
  const std::string id = scheduler::new_job_id(fs::path(request.command.at(0)).filename().string());
  cluster.head.ask<scheduler::JobInfo>(
      scheduler::StartJob{id, cluster.access.node, unix_seconds(),
                          scheduler::Program{.arguments = {launcher::driver_argument}, .folder = fs::current_path()},
                          wire::encode(request)});
  return follow_to_end(cluster, id, common.json, signals);
}

}  // namespace raylite::cli
