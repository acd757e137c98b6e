#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/environment.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "cli/commands.hpp"
#include "cli/following.hpp"
#include "cli/output.hpp"
#include "scheduler/client/job_follower.hpp"
#include "scheduler/store/store.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/driver.hpp"
#include "trainer/group/event.hpp"

namespace raylite::cli {
namespace {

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

/// A job that fails at once should say so now, while someone is looking.
bool gets_under_way(Connection& cluster, const std::string& job, SignalQueue& signals) {
  std::optional<Event> first;
  scheduler::JobFollower follower(cluster.network, cluster.access.head_address, job,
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
  for (const auto& node : cluster.status().nodes) {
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
  if (!arguments.settings.empty() || !arguments.out.empty() || arguments.print_job || arguments.trace ||
      arguments.wait_seconds > 0) {
    throw UsageError("{} is a program, and takes no job's options; put its own after --", arguments.job);
  }
  return std::nullopt;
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
  const auto batch = SlurmJob::find();
  // A requeued job must find its folder again, and not that of another job in its script.
  const std::string folder =
      batch && job ? fmt::format("{}-{}-{:.6}", name, batch->id, fingerprint(to_toml(*job))) : id;
  const fs::path out =
      fs::absolute(arguments.out.empty() ? fs::path("runs") / folder : fs::path(arguments.out)).lexically_normal();
  if (arguments.detach && (task || !find_cluster(scheduler::Home::from_environment(), common.cluster))) {
    throw UsageError("--detach needs a running cluster; start one with `raylite start --head`");
  }

  SignalQueue signals{SIGINT, SIGTERM};
  const AnyCluster any(common.cluster, task, signals.fd());
  Connection cluster(any.access());
  if (task && job && !job->train.workers && !has_gpus(cluster.status().nodes))
    job->train.workers = {task->count, task->count};
  if (job && cluster.access.node.empty())
    log::info("This job's paths, and its run folder, are on {}.", wire::host_of(cluster.access.head_address));
  scheduler::Program driver{.arguments = arguments.program_arguments,
                            .environment = data_environment(cluster.access),
                            .folder = fs::current_path()};
  if (!job) driver.executable = share_program(arguments.job, id, cluster);
  using Mode = trainer::Submission::Mode;
  const Mode mode = arguments.evaluate
                        ? Mode::evaluate
                        : (arguments.resume || (batch && batch->is_requeued) ? Mode::resume : Mode::fresh);
  const std::string input =
      job ? wire::encode(trainer::Submission{to_toml(*job), out, arguments.wait_seconds, mode, arguments.trace}) : "";
  cluster.head.ask<scheduler::JobInfo>(
      scheduler::StartJob{id, cluster.access.node, unix_seconds(), driver, input, job ? trainer::max_job_restarts : 0});
  if (arguments.detach && (!job || gets_under_way(cluster, id, signals))) {
    common.json ? print_json({{"job", id}, {"out", job ? Json(out) : Json()}}) : print_line(id);
    return 0;
  }
  return follow_to_end(cluster, id, common.json, signals);
}

}  // namespace raylite::cli
