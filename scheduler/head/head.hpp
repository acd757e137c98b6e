#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "scheduler/head/durable.hpp"
#include "scheduler/protocol.hpp"

namespace raylite::scheduler {

/// The head's logic. It reads no clock and owns no socket, so tests can step it through any history.
class Head {
 public:
  struct Outgoing {
    wire::Peer to;
    Envelope envelope;
  };

  explicit Head(int pid, Welcome welcome = {}) : pid_(pid), welcome_(welcome) {}

  void handle(Millis now, const Request& request);
  /// Call it several times a heartbeat.
  void tick(Millis now);
  void connection_closed(const wire::Peer& peer);

  /// Cancels every job, and when they have ended tells the nodes to go.
  void shut_down();
  bool is_finished() const { return finished_; }

  /// Acts on all that has happened since the last call, and returns what to send.
  std::vector<Outgoing> take_outgoing();

  /// What must be stored before that is sent.
  Durable take_changes();
  /// Call it first, with all that an earlier head stored.
  void restore(const Durable& stored);

 private:
  struct Process {
    Launch launch;
    bool stopping = false;
  };
  struct Node {
    NodeInfo info;
    wire::Peer peer;  ///< Empty until it has reported to this head.
    Millis last_heard{};
    std::map<std::string, Process> processes;
    std::optional<NodeLoad> load;
  };
  struct Job : DurableJob {
    std::optional<wire::Peer> attached_driver;
    std::set<std::string> actors;  ///< Those that end with it and have not yet.
    std::set<wire::Peer> watchers;
  };
  struct Actor : DurableActor {
    std::set<wire::Peer> watchers;
  };
  struct Gang {
    std::vector<std::string> actors;
    Millis deadline{};
  };

  // head.cpp
  Message answer(const wire::Peer& sender, const GetStatus& request) const;
  void notify(const std::set<wire::Peer>& watchers, const Message& news);

  // nodes.cpp
  Message answer(const wire::Peer& sender, const NodeReport& report);
  Message answer(const wire::Peer& sender, const ReleaseObject& request);
  void drop_everywhere(const std::string& name);
  void admit(Node& node, const NodeInfo& info);
  void begin_leaving(Node& node);
  void take_report(Node& node, const ProcessReport& report);
  void start_process(Node& node, Launch launch);
  void stop_process(const std::string& node, const std::string& id);
  void end_process(Node& node, const std::string& id, int exit_status, const std::string& reason);
  void lose_node(Node& node, std::string_view reason);

  // jobs.cpp
  Message answer(const wire::Peer& sender, const StartJob& request);
  Message answer(const wire::Peer& sender, const FinishJob& request);
  Message answer(const wire::Peer& sender, const NoteJob& request);
  Message answer(const wire::Peer& sender, const CancelJob& request);
  Message answer(const wire::Peer& sender, const WatchJob& request);
  Message answer(const wire::Peer& sender, const AttachJob& request);
  void lose_driver(Job& job, int exit_status, const std::string& reason, bool may_restart);
  Job& job_named(const std::string& id);
  void cancel(Job& job);
  void end_driver(Job& job, int exit_status, std::string reason);
  void drop_objects_if_unused(const std::string& id);
  void end_job_if_empty(Job& job);

  // actors.cpp
  Message answer(const wire::Peer& sender, const Spawn& request);
  Message answer(const wire::Peer& sender, const WatchActor& request);
  Message answer(const wire::Peer& sender, const FindActor& request) const;
  Message answer(const wire::Peer& sender, const KillActor& request);
  std::optional<std::string> why_infeasible(const ActorSpec& spec, int count) const;
  Message answer(const wire::Peer& sender, const SetRanks& request);
  static Launch launch_of(const Actor& actor);
  void publish(Actor& actor);
  void enqueue(std::vector<std::string> actors);
  std::vector<Node*> choose_nodes(const Actor& first, int count);
  bool try_to_place(Gang& gang);
  void kill(Actor& actor, const std::string& reason);
  void lose_process(Actor& actor, const std::string& reason);
  void end(Actor& actor, std::string reason);

  int pid_;
  Welcome welcome_;
  Millis now_{};
  Millis last_probe_{};
  std::map<std::string, Node> nodes_;
  std::map<std::string, Job> jobs_;
  std::deque<std::string> ended_jobs_;
  std::map<std::string, Actor> actors_;
  std::deque<std::string> ended_actors_;
  std::map<std::string, std::string> actor_names_;
  std::list<Gang> queue_;
  bool queue_may_move_ = false;
  size_t unexamined_gangs_ = 0;  ///< At the queue's end.
  bool shutting_down_ = false;
  bool finished_ = false;
  std::map<std::string, NodeOrders> orders_;
  std::vector<Outgoing> outgoing_;
  std::string next_node_;  ///< Where the search for room starts.
  std::set<std::string> changed_nodes_, changed_jobs_, changed_actors_;
};

}  // namespace raylite::scheduler
