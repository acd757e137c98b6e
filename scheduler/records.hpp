#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/address.hpp"
#include "scheduler/resources.hpp"
#include "scheduler/store/blob.hpp"

/// What a cluster is made of: nodes, jobs and actors.
namespace raylite::scheduler {

struct Gpu {
  std::string id;  ///< As CUDA_VISIBLE_DEVICES takes it.
  std::string name;
  uint64_t memory_bytes = 0;
  RAYLITE_FIELDS(id, name, memory_bytes)
};

struct GpuInventory {
  std::vector<Gpu> gpus;
  std::string why_none;
  bool is_faulty = false;  ///< There seem to be GPUs, but they cannot be used.
  RAYLITE_FIELDS(gpus, why_none, is_faulty)
};

struct Load {
  double busy = 0;  ///< From 0 to 1.
  uint64_t used_bytes = 0;
  uint64_t total_bytes = 0;
  RAYLITE_FIELDS(busy, used_bytes, total_bytes)
};

struct NodeLoad {
  Load machine;
  std::vector<Load> gpus;
  RAYLITE_FIELDS(machine, gpus)
};

struct NodeInfo {
  std::string id;
  std::string address;  ///< Its agent's.
  int pid = 0;
  bool beside_head = false;
  Resources capacity;
  Resources free;
  bool alive = true;
  GpuInventory gpus;
  bool has_gpu_module = false;
  bool is_leaving = false;  ///< It takes no new work, and its ranks have a moment to hand over theirs.
  RAYLITE_FIELDS(id, address, pid, beside_head, capacity, free, alive, gpus, has_gpu_module, is_leaving)
};

bool has_gpus(const std::vector<NodeInfo>& nodes);

struct Program {
  /// A file, or with no origin the name of one of raylite's own programs, which every node has.
  store::Blob executable{.path = "raylite"};
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string folder;  ///< The working folder, on nodes that have it.
  RAYLITE_FIELDS(executable, arguments, environment, folder)
};

enum class JobState : uint8_t { running, succeeded, failed, cancelled };
std::string_view name_of(JobState state);

struct JobInfo {
  std::string id;
  std::string node;           ///< Runs its driver and keeps its log.
  std::string agent_address;  ///< That node's.
  double submitted_at = 0;    ///< In Unix seconds.
  JobState state = JobState::running;
  int exit_status = 0;
  std::string reason;           ///< Why it ended, unless its driver could say so itself.
  std::string note;             ///< Something about how it runs that `status` should show.
  std::string control_address;  ///< Where its driver takes requests, if it does.
  std::string checkpoint;       ///< The host and path of its latest.
  RAYLITE_FIELDS(id, node, agent_address, submitted_at, state, exit_status, reason, note, control_address, checkpoint)
};

/// `name` made safe for a file name, and unique.
std::string new_job_id(std::string_view name);

enum class Placement : uint8_t { pack, spread };

struct ActorSpec {
  std::string job;
  std::string class_name;
  std::string name;  ///< Empty, or unique among the cluster's live actors.
  Program program;
  std::string constructor_arguments;
  Resources resources;
  Placement placement = Placement::pack;
  int max_restarts = 0;
  bool detached = false;    ///< Outlives its job.
  double wait_seconds = 0;  ///< How long nodes that could hold it have to join.
  std::string node;         ///< The only one that it may run on, if not empty.
  RAYLITE_FIELDS(job, class_name, name, program, constructor_arguments, resources, placement, max_restarts, detached,
                 wait_seconds, node)
};

enum class ActorState : uint8_t { waiting, starting, running, ended };
std::string_view name_of(ActorState state);

struct WorkerAddresses {
  std::string mailbox;
  std::string control;
  RAYLITE_FIELDS(mailbox, control)
};

struct ActorInfo {
  std::string id;
  std::string job;
  std::string class_name;
  std::string name;
  std::optional<int> rank;
  ActorState state = ActorState::waiting;
  int restarts = 0;
  std::string node;
  int pid = 0;
  WorkerAddresses addresses;
  std::string reason;       ///< Why its last process ended.
  bool is_leaving = false;  ///< Its node is.
  RAYLITE_FIELDS(id, job, class_name, name, rank, state, restarts, node, pid, addresses, reason, is_leaving)

  /// What messages call it.
  std::string label() const;
};

/// What a process needs to talk to a cluster.
struct Access {
  std::string head_address;
  std::string token;
  std::string node;  ///< The node that the process is on. This and the rest are empty outside the cluster.
  std::string agent_address;
  std::string store_folder;
  wire::Interface interface;
  bool is_network_trusted = false;
  RAYLITE_FIELDS(head_address, token, node, agent_address, store_folder, interface, is_network_trusted)
};

/// One process for an agent to start: a job's driver, or one life of an actor.
struct Launch {
  std::string id;
  std::string job;
  std::string log_address;  ///< The agent that keeps the job's log.
  Program program;
  std::string input;  ///< A driver's instructions, or an actor's constructor arguments.
  Resources resources;
  std::optional<ActorInfo> actor;
  int driver_restarts = 0;
  RAYLITE_FIELDS(id, job, log_address, program, input, resources, actor, driver_restarts)
};

/// What an agent tells a process that it starts, on standard input.
struct Assignment {
  static constexpr const char* marker_variable = "RAYLITE_ASSIGNED";

  Launch launch;
  Access access;
  RAYLITE_FIELDS(launch, access)
};

}  // namespace raylite::scheduler
