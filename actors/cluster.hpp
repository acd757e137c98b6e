#pragma once

#include "actors/directory.hpp"
#include "actors/output_relay.hpp"
#include "scheduler/store/store.hpp"

namespace raylite::actors {

/// This process's place in a cluster, as part of one job. A process has one at a time. Any thread may use it.
class Cluster {
 public:
  /// For a process that an agent started.
  explicit Cluster(const scheduler::Assignment& assignment);
  /// For a program that a user started: it becomes the driver of a new job, which ends with this object.
  /// Its actors run `program`, whose executable is a file here or, by default, raylite.
  Cluster(scheduler::Access access, std::string_view job_name, scheduler::Program program = {});
  ~Cluster();

  static Cluster& current();

  const scheduler::Access& access() const { return access_; }
  const std::string& job() const { return job_; }
  /// What its actors run.
  const scheduler::Program& program() const { return program_; }
  wire::Network& network() const { return *network_; }
  store::Store store() const { return {*network_, access_.store_folder}; }

  /// Asks the head.
  template <class Answer = scheduler::Done>
  Answer ask(scheduler::Message request) {
    const std::lock_guard lock(head_mutex_);
    return head().ask<Answer>(std::move(request));
  }
  /// Does not wait, and is lost if the head is away.
  void tell(scheduler::Message message);

  /// Stores an object on this node or, from outside the cluster, on the head's.
  store::Blob put(const std::string& name, std::string_view bytes) const;
  /// Lets any node get a file of this machine's.
  store::Blob share(const fs::path& file) const;

  /// Tells the head about this job.
  void note_job(scheduler::NoteJob note);

  /// The live ones.
  std::vector<scheduler::NodeInfo> nodes();

  std::shared_ptr<Link> link_to(const std::string& actor_id);

 private:
  Cluster(scheduler::Access access, std::string job, scheduler::Program program, bool owns_job);
  scheduler::Channel& head();
  scheduler::Channel connect_to_head() const { return {*network_, access_.head_address, "the head"}; }

  scheduler::Access access_;
  std::string job_;
  scheduler::Program program_;
  bool owns_job_;
  std::shared_ptr<wire::Network> network_;
  // Most workers call nobody, so these are made on first use.
  std::mutex head_mutex_;
  std::optional<scheduler::Channel> head_;
  std::once_flag directory_made_;
  std::optional<Directory> directory_;
  std::string job_agent_;
  std::optional<OutputRelay> relay_;
};

}  // namespace raylite::actors
