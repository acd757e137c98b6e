#include <csignal>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/wire/codec.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "scheduler/client/job_follower.hpp"
#include "trainer/driver.hpp"
#include "trainer/inputs.hpp"
#include "trainer/run_folder.hpp"

namespace raylite::cli {
namespace {

using scheduler::JobFollower;
using scheduler::JobState;

/// A driver finds data as the submitter would, whatever environment its agent was started in.
std::map<std::string, std::string> data_environment() {
  std::map<std::string, std::string> variables;
  for (const char* name :
       {"RAYLITE_DATA", "RAYLITE_MIRROR", "RAYLITE_OFFLINE", "http_proxy", "https_proxy", "no_proxy"}) {
    if (const auto value = environment_variable(name)) variables[name] = *value;
  }
  return variables;
}

JobFollower follower_of(Connection& cluster, const std::string& job, Progress& progress) {
  return {cluster.network, cluster.access.head_address, job, std::bind_front(&Progress::show, &progress)};
}

int follow_to_end(Connection& cluster, const std::string& job, bool json, SignalQueue& signals) {
  Progress progress(json ? Progress::Style::json : Progress::Style::live);
  JobFollower follower = follower_of(cluster, job, progress);
  std::optional<int> signal;
  while (!follower.follow(signals.fd())) {
    if (std::exchange(signal, signals.take())) return exit_status_for_signal(*signal);
    progress.show_message("cancelling; interrupt again to stop waiting");
    follower.cancel_job();
  }
  const scheduler::JobInfo& ended = follower.job();
  if (ended.state == JobState::succeeded) return 0;
  if (signal) return exit_status_for_signal(*signal);
  if (!ended.reason.empty()) throw Error("{} failed: {}", job, ended.reason);
  return ended.exit_status;
}

}  // namespace

int submit(const Common& common, const SubmitArguments& arguments) {
  trainer::Job job = trainer::load_job(arguments.job, arguments.settings);
  if (arguments.print_job) {
    fmt::print("{}", to_toml(job));
    return 0;
  }
  const std::string id = scheduler::new_job_id(fs::path(arguments.job).stem().string());
  const fs::path out =
      fs::absolute(arguments.out.empty() ? fs::path("runs") / id : fs::path(arguments.out)).lexically_normal();

  auto access = find_cluster(scheduler::Home::from_environment(), common.cluster);
  if (!access && arguments.detach)
    throw UsageError("--detach needs a running cluster; start one with `raylite start --head`");
  if (arguments.detach && !access->agent_address.empty()) {  // Nobody will be watching the driver find these mistakes.
    trainer::RunFolder::check_is_free(out);
    gather_inputs(job, *access);
  }
  SignalQueue signals{SIGINT, SIGTERM};
  const AnyCluster any(common.cluster);
  Connection cluster(any.access());
  cluster.head.ask<scheduler::JobInfo>(
      scheduler::StartJob{id, cluster.access.node, unix_seconds(),
                          scheduler::Program{.environment = data_environment(), .folder = fs::current_path()},
                          wire::encode(trainer::Submission{to_toml(job), out, arguments.wait_seconds})});
  if (!arguments.detach) return follow_to_end(cluster, id, common.json, signals);
  common.json ? print_json({{"job", id}, {"out", out}}) : print_line(id);
  return 0;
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
