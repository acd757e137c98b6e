#include "cli/allocation.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/environment.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "cli/connection.hpp"

namespace raylite::cli {
namespace {

constexpr Millis time_to_meet = 120s;

std::optional<int> number_in(const char* variable) { return parse_int(environment_variable(variable).value_or("")); }

std::string key_from(std::initializer_list<const char*> variables) {
  std::string all;
  for (const char* variable : variables) all.append(environment_variable(variable).value_or("")).append("\n");
  return fingerprint(all);
}

/// Rank 0 leaves its address and the token there.
fs::path meeting_file(const Task& task) {
  return scheduler::Home::from_environment().folder() / fmt::format("allocation-{}", task.key);
}

/// A shell in an allocation has a task's variables, but nobody runs its commands on the other tasks.
bool is_interactive() { return environment_variable("SLURM_PTY_PORT").has_value(); }

bool eventually(const std::function<bool()>& condition, int wakeup_fd = -1) {
  for (const auto limit = Clock::now() + time_to_meet; !condition(); std::this_thread::sleep_for(20ms)) {
    if (Clock::now() > limit || is_readable(wakeup_fd)) return false;
  }
  return true;
}

}  // namespace

std::optional<SlurmJob> SlurmJob::find() {
  const auto id = environment_variable("SLURM_JOB_ID");
  if (!id || is_interactive() || isatty(STDIN_FILENO) != 0) return std::nullopt;
  return SlurmJob{*id, number_in("SLURM_RESTART_COUNT").value_or(0) > 0};
}

std::optional<Task> Task::find(const scheduler::ClusterChoice& choice) {
  if (!choice.address.empty() || environment_variable("RAYLITE_ADDRESS")) return std::nullopt;
  Task task;
  int local_rank = 0;
  if (const auto size = number_in("OMPI_COMM_WORLD_SIZE")) {  // It comes first, since mpirun may itself use srun.
    task.count = *size;
    task.rank = number_in("OMPI_COMM_WORLD_RANK").value_or(0);
    task.key = key_from({"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"});
    local_rank = number_in("OMPI_COMM_WORLD_LOCAL_RANK").value_or(0);
  } else if (!is_interactive()) {  // A batch script has a SLURM_PROCID too, but no step.
    task.count = number_in("SLURM_STEP_NUM_TASKS").value_or(0);
    task.rank = number_in("SLURM_PROCID").value_or(0);
    task.key = key_from({"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"});
    task.node.cpus = number_in("SLURM_CPUS_PER_TASK").value_or(1);
    local_rank = environment_variable("SLURM_GPUS_PER_TASK") ? 0 : number_in("SLURM_LOCALID").value_or(0);
  }
  if (local_rank > 0) task.node.gpus = 0;  // A machine's tasks see the same GPUs, which only one may offer.
  return task.count > 1 ? std::optional(task) : std::nullopt;
}

std::unique_ptr<scheduler::PrivateCluster> Task::lead(int wakeup_fd) const {
  scheduler::NodeOptions options = node;
  options.host = wire::own_external_host();
  auto cluster = std::make_unique<scheduler::PrivateCluster>(options);
  const fs::path file = meeting_file(*this);
  make_folder(file.parent_path());
  write_file(file, wire::encode(cluster->access()), private_file);
  Connection connection(cluster->access());
  ptrdiff_t joined = 0;
  auto time_to_say = Clock::now() + 5s;
  const auto have_all_joined = [&] {
    joined = std::ssize(connection.status().nodes);
    if (joined < count && Clock::now() > time_to_say) {
      log::info("waiting for {} of the {} tasks", count - joined, count);
      time_to_say = never;
    }
    return joined >= count;
  };
  const bool are_all_there = eventually(have_all_joined, wakeup_fd);
  fs::remove(file);
  if (!are_all_there)
    throw Error("only {} of the {} tasks joined the head at {}", joined, count, cluster->access().head_address);
  return cluster;
}

int Task::serve() const {
  const fs::path file = meeting_file(*this);
  if (!eventually([&] { return fs::exists(file); }))
    throw Error("task {} found no {}; RAYLITE_HOME must be a folder that all tasks share", rank, file.string());
  const auto head = wire::decode<scheduler::Access>(read_file(file));
  scheduler::NodeOptions options = node;
  std::tie(options.head_address, options.token) = std::tie(head.head_address, head.token);
  const SignalQueue ignored{SIGTERM, SIGINT};  // Rank 0 gets them too, and needs this node to save the job.
  scheduler::PrivateCluster(options).wait();
  return 0;
}

}  // namespace raylite::cli
