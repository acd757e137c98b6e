#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "scheduler/client/job_follower.hpp"
#include "scheduler/store/store.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/driver.hpp"

namespace raylite::cli {
namespace {

using scheduler::JobFollower;
using scheduler::JobState;

/// A driver finds data as the submitter would, whatever environment its agent was started in.
std::map<std::string, std::string> data_environment(const scheduler::Access& access) {
  std::map<std::string, std::string> variables;
  for (const char* name : {"RAYLITE_MIRROR", "RAYLITE_OFFLINE"})
    variables[name] = environment_variable(name).value_or("");
  if (access.node.empty()) return variables;  // The driver is on another machine, with its own folders and network.
  for (const char* name :
       {"RAYLITE_DATA", "XDG_CACHE_HOME", "http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"}) {
    variables[name] = environment_variable(name).value_or("");
  }
  return variables;
}

JobFollower follower_of(Connection& cluster, const std::string& job, Progress& progress) {
  return {cluster.network, cluster.access.head_address, job, std::bind_front(&Progress::show, &progress)};
}

/// Returns the exit status, after showing why the job failed if its driver could not.
int conclude(const scheduler::JobInfo& ended, std::optional<int> signal, Progress& progress) {
  if (ended.state == JobState::succeeded) return 0;
  if (progress.last_event() != "error") {
    const std::string reason =
        ended.reason.empty() ? fmt::format("its driver exited with status {}", ended.exit_status) : ended.reason;
    const std::string message = ended.state == JobState::cancelled ? ended.id + " was cancelled"
                                                                   : fmt::format("{} failed: {}", ended.id, reason);
    progress.show(scheduler::Stream::results, Event("error").set("message", message).to_json());
  }
  if (signal) return exit_status_for_signal(*signal);
  return progress.stated_exit_status().value_or(ended.reason.empty() ? ended.exit_status : exit_failed);
}

int follow_to_end(JobFollower& follower, Progress& progress, SignalQueue& signals) {
  std::optional<int> signal;
  while (!follower.follow(signals.fd())) {
    if (std::exchange(signal, signals.take())) return exit_status_for_signal(*signal);
    progress.show_message("cancelling; interrupt again to stop waiting");
    follower.cancel_job();
  }
  return conclude(follower.job(), signal, progress);
}

/// A job that fails at once should say so now, while someone is looking.
bool gets_under_way(Connection& cluster, const std::string& job, SignalQueue& signals) {
  std::optional<Event> first;
  JobFollower follower(cluster.network, cluster.access.head_address, job,
                       [&](scheduler::Stream stream, std::string_view line) {
                         if (stream == scheduler::Stream::results && !first) first = Event::from_json(line);
                       });
  follower.follow(signals.fd(), [&] { return first.has_value(); });
  return first && first->kind() != "error";
}

bool is_program(const std::string& path) {
  if (!fs::is_regular_file(path) || builtin_files().contains(path + ".toml")) return false;
  const std::string start = File(path, O_RDONLY).read_at(0, 4);
  return start == "\177ELF" || (start.starts_with("#!") && !path.ends_with(".toml"));
}

/// A machine outside the cluster cannot serve its file, so it hands it to the head's node.
store::Blob share_program(const fs::path& file, const std::string& job, Connection& cluster) {
  if (access(file.c_str(), X_OK) != 0) throw UsageError("{} is not executable", file.string());
  if (!cluster.access.node.empty()) return store::Blob::of(file, cluster.access.agent_address);
  for (const auto& node : cluster.head.ask<scheduler::Status>(scheduler::GetStatus{}).nodes) {
    if (!node.alive || !node.beside_head) continue;
    return store::Store(cluster.network, {})
        .upload_object(node.address, job + "/" + file.filename().string(), read_file(file));
  }
  throw Error("the head's node is not in the cluster");
}

std::optional<trainer::Job> load_unless_program(const SubmitArguments& arguments) {
  if (!is_program(arguments.job)) {
    if (!arguments.program_arguments.empty())
      throw UsageError("'{}' was not expected; only a program takes arguments", arguments.program_arguments[0]);
    return trainer::load_job(arguments.job, arguments.settings);
  }
  if (!arguments.settings.empty() || !arguments.out.empty() || arguments.print_job || arguments.wait_seconds > 0) {
    throw UsageError("{} is a program, and takes no job's options; put its own after --", arguments.job);
  }
  return std::nullopt;
}

bool has_gpus(Connection& cluster) {
  return std::ranges::any_of(cluster.head.ask<scheduler::Status>(scheduler::GetStatus{}).nodes,
                             [](const auto& node) { return node.capacity.gpus > 0; });
}

/// What finds the user's Python, and tunes NCCL.
bool is_forwarded(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV",
                                                  "CONDA_PREFIX"};
  return name.starts_with("NCCL_") || std::ranges::count(names, name) > 0;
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
  const size_t colon = arguments.workers.find(':');
  request.least_workers = parse_int(arguments.workers.substr(0, colon)).value_or(0);
  request.most_workers = parse_int(arguments.workers.substr(colon + 1)).value_or(0);
  if (request.least_workers < 1 || request.least_workers > request.most_workers || request.most_workers > 10'000)
    throw UsageError("--workers takes N or MIN:MAX, from 1 to 10,000, not '{}'", arguments.workers);
}

}  // namespace

int submit(const Common& common, const SubmitArguments& arguments) {
  auto job = load_unless_program(arguments);
  if (arguments.print_job) {
    print_line(common.json ? to_json(*job) : std::string(trim(to_toml(*job))));
    return 0;
  }
  const auto task = Task::find(common.cluster);
  if (task && task->rank > 0 && !arguments.detach) return task->serve();
  const std::string name = fs::path(arguments.job).stem();
  const std::string id = scheduler::new_job_id(name);
  // A requeued job must find its folder again.
  const std::string folder = task && !task->slurm_job.empty() ? fmt::format("{}-{}", name, task->slurm_job) : id;
  const fs::path out =
      fs::absolute(arguments.out.empty() ? fs::path("runs") / folder : fs::path(arguments.out)).lexically_normal();
  if (arguments.detach && (task || !find_cluster(scheduler::Home::from_environment(), common.cluster))) {
    throw UsageError("--detach needs a running cluster; start one with `raylite start --head`");
  }

  SignalQueue signals{SIGINT, SIGTERM};
  const AnyCluster any(common.cluster, task);
  Connection cluster(any.access());
  if (task && job && !job->train.workers && !has_gpus(cluster)) job->train.workers = {task->count, task->count};
  scheduler::Program driver{.arguments = arguments.program_arguments,
                            .environment = data_environment(cluster.access),
                            .folder = fs::current_path()};
  if (!job) driver.executable = share_program(arguments.job, id, cluster);
  using Mode = trainer::Submission::Mode;
  const Mode mode = arguments.evaluate ? Mode::evaluate
                                       : (arguments.resume || (task && task->is_requeued) ? Mode::resume : Mode::fresh);
  const std::string input =
      job ? wire::encode(trainer::Submission{to_toml(*job), out, arguments.wait_seconds, mode}) : "";
  cluster.head.ask<scheduler::JobInfo>(
      scheduler::StartJob{id, cluster.access.node, unix_seconds(), driver, input, job ? trainer::max_job_restarts : 0});
  if (arguments.detach && (!job || gets_under_way(cluster, id, signals))) {
    common.json ? print_json({{"job", id}, {"out", job ? Json(out) : Json()}}) : print_line(id);
    return 0;
  }
  Progress progress(common.json ? Progress::Style::json : Progress::Style::live);
  JobFollower follower = follower_of(cluster, id, progress);
  return follow_to_end(follower, progress, signals);
}

int run(const Common& common, RunArguments arguments) {
  complete(arguments);
  const auto task = Task::find(common.cluster);
  if (task && task->rank > 0) return task->serve();
  SignalQueue signals{SIGINT, SIGTERM};
  const AnyCluster any(common.cluster, task);
  Connection cluster(any.access());
  launcher::Request& request = arguments.request;
  if (task && arguments.workers.empty() && !has_gpus(cluster))
    request.least_workers = request.most_workers = task->count;
  const std::string id = scheduler::new_job_id(fs::path(request.command.at(0)).filename().string());
  cluster.head.ask<scheduler::JobInfo>(
      scheduler::StartJob{id, cluster.access.node, unix_seconds(),
                          scheduler::Program{.arguments = {launcher::driver_argument}, .folder = fs::current_path()},
                          wire::encode(request)});
  Progress progress(common.json ? Progress::Style::json : Progress::Style::live);
  JobFollower follower = follower_of(cluster, id, progress);
  return follow_to_end(follower, progress, signals);
}

int logs(const Common& common, const std::string& job, bool follow) {
  Connection cluster(common.cluster);
  Progress progress(common.json ? Progress::Style::json : Progress::Style::transcript);
  JobFollower follower = follower_of(cluster, job, progress);
  follow ? static_cast<void>(follower.follow(-1)) : follower.catch_up();
  if (!follower.job().reason.empty()) progress.show_message("error: " + follower.job().reason);
  return 0;
}

int cancel(const Common& common, const std::string& job) {
  Connection cluster(common.cluster);
  JobFollower follower(cluster.network, cluster.access.head_address, job, [](auto&&...) {});
  const bool was_running = follower.job().state == JobState::running;
  if (was_running) {
    follower.cancel_job();
    follower.follow(-1);
  }
  const std::string_view state = name_of(follower.job().state);
  common.json ? print_json({{"job", job}, {"state", state}})
              : print_line(fmt::format("{} {}: {}.", job, was_running ? "has ended" : "had already ended", state));
  return 0;
}

}  // namespace raylite::cli
