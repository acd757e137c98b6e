#pragma once

#include <variant>

#include "base/clock.hpp"
#include "base/wire/socket.hpp"
#include "scheduler/records.hpp"

/// The messages that the head, the agents and their clients exchange.
namespace raylite::scheduler {

inline constexpr int protocol_version = 2;
inline constexpr size_t max_message_bytes = 16 << 20;
inline constexpr size_t jobs_remembered = 1'000;

inline constexpr Millis heartbeat_interval = 1s;
inline constexpr Millis heartbeat_deadline = 10s;
/// How long a cancelled job's driver has to save its work.
inline constexpr Millis cancel_grace = 30s;
/// How long a leaving node's ranks have to hand over their state.
inline constexpr Millis leaving_grace = 20s;

// Answers to any request.

struct Done {
  RAYLITE_FIELDS()
};
struct Refusal {
  std::string reason;
  RAYLITE_FIELDS(reason)
};

// From clients to the head.

struct GetStatus {
  RAYLITE_FIELDS()
};
struct Status {
  int head_pid = 0;
  std::vector<NodeInfo> nodes;
  std::vector<JobInfo> jobs;  ///< Oldest first.
  std::vector<ActorInfo> actors;
  std::map<std::string, NodeLoad> loads;  ///< Of the living nodes, by id.
  RAYLITE_FIELDS(head_pid, nodes, jobs, actors, loads)
};

/// Answered by its JobInfo.
struct StartJob {
  std::string id;
  std::string node;  ///< Empty for the head's.
  double submitted_at = 0;
  std::optional<Program> driver;  ///< Without one the sender is the driver, and the job ends with its connection.
  std::string input;
  int max_restarts = 0;  ///< Of a driver that is killed, between checkpoints.
  RAYLITE_FIELDS(id, node, submitted_at, driver, input, max_restarts)
};
/// From a driver that no agent started, to a head that has restarted.
struct AttachJob {
  std::string id;
  RAYLITE_FIELDS(id)
};
/// From a driver that no agent started.
struct FinishJob {
  std::string id;
  int exit_status = 0;
  RAYLITE_FIELDS(id, exit_status)
};
/// Sets those of its fields that are given.
struct NoteJob {
  std::string id;
  std::optional<std::string> note;
  std::optional<std::string> control_address;
  std::optional<std::string> checkpoint;
  RAYLITE_FIELDS(id, note, control_address, checkpoint)
};
/// Its driver's agent takes this too.
struct CancelJob {
  std::string id;
  RAYLITE_FIELDS(id)
};
/// Answered by its JobInfo, which is also sent as news when it has ended.
struct WatchJob {
  std::string id;
  RAYLITE_FIELDS(id)
};

/// Places a gang of like actors: all of them or none.
struct Spawn {
  ActorSpec spec;
  std::vector<std::string> ids;
  std::optional<int> first_rank;  ///< If they are in a worker group.
  RAYLITE_FIELDS(spec, ids, first_rank)
};
/// A worker group's new order.
struct SetRanks {
  std::vector<std::string> actors;
  RAYLITE_FIELDS(actors)
};
/// Asks for its ActorInfo, now and after every change.
struct WatchActor {
  std::string id;
  RAYLITE_FIELDS(id)
};
/// Answered by its ActorInfo.
struct FindActor {
  std::string name;
  RAYLITE_FIELDS(name)
};
struct KillActor {
  std::string id;
  RAYLITE_FIELDS(id)
};

struct ReleaseObject {
  std::string name;
  RAYLITE_FIELDS(name)
};

// Between an agent and the head. Each says how things are or should be, not what changed, so that a lost or repeated
// message is put right by the next heartbeat.

struct ProcessReport {
  std::string id;
  int pid = 0;
  std::optional<WorkerAddresses> addresses;
  std::optional<int> exit_status;
  std::string reason;
  bool was_stopped = false;
  RAYLITE_FIELDS(id, pid, addresses, exit_status, reason, was_stopped)
};
struct NodeReport {
  NodeInfo node;
  std::vector<ProcessReport> processes;
  bool complete = false;  ///< It lists every process.
  std::optional<NodeLoad> load;
  RAYLITE_FIELDS(node, processes, complete, load)
};
/// The answer to a node's report.
struct Welcome {
  bool is_network_trusted = false;
  RAYLITE_FIELDS(is_network_trusted)
};
struct NodeOrders {
  std::vector<Launch> start;
  std::vector<std::string> stop;
  std::vector<std::string> forget;
  std::vector<std::string> drop;  ///< Objects, or jobs for all of theirs.
  bool shut_down = false;
  RAYLITE_FIELDS(start, stop, forget, drop, shut_down)
};

// To an agent.

struct Heartbeat {
  std::string process;
  WorkerAddresses addresses;
  RAYLITE_FIELDS(process, addresses)
};

/// Each line of a job's log starts with the stream that it was written to.
enum class Stream : char {
  results = '1',
  messages = '2',
  end = '3',  ///< The driver's exit status, for readers who cannot ask the head.
};

struct AppendLog {
  std::string job;
  std::string lines;
  RAYLITE_FIELDS(job, lines)
};
struct ReadLog {
  std::string job;
  uint64_t offset = 0;
  bool wait = false;  ///< Answer only once there is something new.
  RAYLITE_FIELDS(job, offset, wait)
};
struct LogLines {
  std::string lines;
  uint64_t offset = 0;
  uint64_t next_offset = 0;
  RAYLITE_FIELDS(lines, offset, next_offset)
};

struct ReadBlob {
  store::Blob blob;
  uint64_t offset = 0;
  RAYLITE_FIELDS(blob, offset)
};
struct BlobChunk {
  std::string bytes;
  RAYLITE_FIELDS(bytes)
};

struct AppendObject {
  std::string name;
  std::string bytes;
  RAYLITE_FIELDS(name, bytes)
};
struct BlobWritten {
  store::Blob blob;
  RAYLITE_FIELDS(blob)
};

/// Refusal stays first, so that every version can read another's.
using Message =
    std::variant<Refusal, Done, GetStatus, Status, StartJob, FinishJob, NoteJob, CancelJob, WatchJob, JobInfo, Spawn,
                 WatchActor, FindActor, KillActor, ActorInfo, NodeReport, NodeOrders, Heartbeat, AppendLog, ReadLog,
                 LogLines, ReadBlob, BlobChunk, AppendObject, BlobWritten, ReleaseObject, Welcome, AttachJob, SetRanks>;

struct Envelope {
  uint64_t request = 0;  ///< Pairs an answer with its request. 0 expects no answer.
  Message message;
};

std::string encode(const Envelope& envelope);
Envelope decode(std::string_view bytes);

struct Request {
  wire::Peer sender;
  Envelope envelope;
};

/// A listener's next well-formed message. Others are refused with the reason.
std::optional<Request> next_request(wire::Socket& listener);

}  // namespace raylite::scheduler
