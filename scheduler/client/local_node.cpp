#include "scheduler/client/local_node.hpp"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "base/environment.hpp"
#include "base/wire/cluster_key.hpp"
#include "base/wire/codec.hpp"
#include "scheduler/protocol.hpp"

namespace raylite::scheduler {
namespace {

Process start_role(const NodeConfig& config) {
  const fs::path log_path = Home(config.home).logs_folder() / fmt::format("{}.log", name_of(config.role));
  const File log(log_path, O_WRONLY | O_CREAT | O_APPEND);
  Pipe answer;
  Process process({.arguments = {installed_file("raylite-node"), std::string(name_of(config.role))},
                   .input = wire::encode(config),
                   .output_fd = answer.writer.get(),
                   .error_fd = log.fd(),
                   .signal_when_orphaned = config.options.ends_with_caller ? SIGTERM : 0});
  answer.writer = {};
  const std::string said = read_some(answer.reader.get());
  if (said == NodeConfig::ready) return process;
  const ExitStatus status = process.wait();
  if (said.empty()) throw Error("the {} {}; see {}", name_of(config.role), status.description, log_path.string());
  if (status.code == exit_bad_usage) throw UsageError("{}", said);
  throw Error("{}", said);
}

bool stop_role(const Home& home, Role role) {
  const auto resident = home.resident(role);
  if (!resident) return false;
  kill(resident->pid, SIGTERM);
  kill(resident->pid, SIGCONT);
  const auto patience = Clock::now() + cancel_grace + heartbeat_deadline;
  while (home.is_claimed(role)) {
    if (Clock::now() > patience && kill(resident->pid, SIGKILL) != 0) throw_errno("cannot stop the {}", name_of(role));
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace

std::vector<Process> start_node(const Home& home, NodeOptions options, bool home_is_temporary) {
  const bool with_head = options.head_address.empty();
  const bool has_lost_head = with_head && !home.is_claimed(Role::head) && fs::exists(home.database_file());
  if ((home.is_claimed(Role::agent) && !has_lost_head) || (!with_head && home.is_claimed(Role::head))) {
    throw Error("a node is already running in {}; end it with `raylite stop`, or set RAYLITE_HOME to start another",
                home.folder().string());
  }
  home.create();
  NodeConfig config{Role::head, home.folder(), home_is_temporary, with_head, std::move(options)};
  std::vector<Process> processes;
  try {
    if (with_head) {
      if (!home.is_claimed(Role::head)) processes.push_back(start_role(config));
      config.options.head_address = home.resident(Role::head).value().access.head_address;
    }
    config.role = Role::agent;
    if (!home.is_claimed(Role::agent)) processes.push_back(start_role(config));
  } catch (...) {
    end_all(processes);
    throw;
  }
  return processes;
}

void end_all(std::vector<Process>& processes) {
  for (Process& process : processes) {
    process.signal(SIGTERM);
    process.wait();
  }
}

bool stop_node(const Home& home) {
  const bool had_head = stop_role(home, Role::head);
  const bool had_agent = stop_role(home, Role::agent);
  // What a dead head left is for a restart, and this says that none is wanted.
  for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(home.database_file().concat(suffix));
  return had_agent || had_head;
}

PrivateCluster::PrivateCluster(NodeOptions options) : home_(make_temporary_folder()) {
  if (options.head_address.empty()) options.token = wire::ClusterKey::new_token();
  options.head_port = 0;
  options.ends_with_caller = true;
  try {
    processes_ = start_node(home_, std::move(options), true);
  } catch (...) {
    fs::remove_all(home_.folder());
    throw;
  }
  access_ = home_.resident(Role::agent).value().access;
}

PrivateCluster::~PrivateCluster() { end_all(processes_); }

}  // namespace raylite::scheduler
