#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <set>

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

 private:
  struct Process {
    Launch launch;
    bool stopping = false;
  };
  struct Node {
    NodeInfo info;
    wire::Peer peer;
    Millis last_heard{};
    std::map<std::string, Process> processes;
  };
  struct Job {
    JobInfo info;
    std::optional<wire::Peer> attached_driver;
    bool driver_ended = false;
    bool cancelled = false;
    std::set<std::string> actors;  ///< Those that end with it and have not yet.
    std::set<wire::Peer> watchers;
  };
  struct Actor {
    ActorInfo info;
    std::shared_ptr<const ActorSpec> spec;
    JobInfo job;            ///< A copy, since a detached actor outlives the head's memory of its job.
    std::string killed_by;  ///< Set once it must not run again.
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
  Job& job_named(const std::string& id);
  void cancel(Job& job);
  void end_driver(Job& job, int exit_status, std::string reason);
  void end_job_if_empty(Job& job);

  // actors.cpp
  Message answer(const wire::Peer& sender, const Spawn& request);
  Message answer(const wire::Peer& sender, const WatchActor& request);
  Message answer(const wire::Peer& sender, const FindActor& request) const;
  Message answer(const wire::Peer& sender, const KillActor& request);
  std::optional<std::string> why_infeasible(const ActorSpec& spec, int count) const;
  void enqueue(std::vector<std::string> actors, const ActorSpec& spec);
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
  bool shutting_down_ = false;
  bool finished_ = false;
  std::map<std::string, NodeOrders> orders_;
  std::vector<Outgoing> outgoing_;
};

}  // namespace raylite::scheduler
