#include "actors/cluster.hpp"

#include "base/hash.hpp"
#include "base/log.hpp"

namespace raylite::actors {
namespace {

std::atomic<Cluster*> current_cluster = nullptr;

}  // namespace

Cluster::Cluster(scheduler::Access access, std::string job, scheduler::Program program, bool owns_job)
    : access_(std::move(access)),
      job_(std::move(job)),
      program_(std::move(program)),
      owns_job_(owns_job),
      network_(std::make_shared<wire::Network>(wire::ClusterKey(access_.token), access_.interface)) {
  if (Cluster* none = nullptr; !current_cluster.compare_exchange_strong(none, this)) {
    throw Error("a program can have only one raylite::Runtime at a time");
  }
}

Cluster::Cluster(const scheduler::Assignment& assignment)
    : Cluster(assignment.access, assignment.launch.job, assignment.launch.program, false) {}

Cluster::Cluster(scheduler::Access access, std::string_view job_name, scheduler::Program program)
    : Cluster(std::move(access), scheduler::new_job_id(job_name), std::move(program), false) {
  // The head ends the job when this connection closes, so it goes to the thread that is always reading.
  scheduler::Channel lifeline = connect_to_head();
  job_agent_ = lifeline.ask<scheduler::JobInfo>(scheduler::StartJob{job_, access_.node, unix_seconds()}).agent_address;
  owns_job_ = true;
  std::call_once(directory_made_, [&] { directory_.emplace(network_, std::move(lifeline), job_); });
  relay_.emplace(*network_, access_.head_address, job_);
  if (access_.node.empty()) access_.store_folder = make_temporary_folder();
  if (const fs::path file = program_.executable.path; file.is_absolute()) program_.executable = share(file);
}

Cluster::~Cluster() {
  try {
    if (owns_job_) ask(scheduler::FinishJob{job_, std::uncaught_exceptions() > 0 ? exit_failed : 0});
  } catch (const std::exception& error) {
    log::warning("{}", error.what());
  }
  if (std::error_code ignored; owns_job_ && access_.node.empty()) fs::remove_all(access_.store_folder, ignored);
  current_cluster = nullptr;
}

Cluster& Cluster::current() {
  if (Cluster* cluster = current_cluster) return *cluster;
  throw Error("actors can be used only while a raylite::Runtime exists");
}

store::Blob Cluster::put(const std::string& name, std::string_view bytes) const {
  if (access_.node.empty()) return store().upload_object(job_agent_, name, bytes);
  return store::Blob::of(store().append_object(name, bytes), access_.agent_address);
}

store::Blob Cluster::share(const fs::path& file) const {
  if (!access_.node.empty()) return store::Blob::of(file, access_.agent_address);
  return put(fmt::format("{}/{}-{}", job_, random_hex(4), file.filename().string()), read_file(file));
}

/// A connection that has failed would report that to the next request, although the head may be back.
scheduler::Channel& Cluster::head() {
  if (!head_ || head_->failure()) head_.emplace(connect_to_head()).flush_on_close(200ms);
  return *head_;
}

void Cluster::tell(scheduler::Message message) {
  const std::lock_guard lock(head_mutex_);
  head().post(std::move(message));
}

void Cluster::note_job(scheduler::NoteJob note) {
  note.id = job_;
  tell(std::move(note));
}

std::vector<scheduler::NodeInfo> Cluster::nodes() {
  auto nodes = ask<scheduler::Status>(scheduler::GetStatus{}).nodes;
  std::erase_if(nodes, [](const auto& node) { return !node.alive; });
  return nodes;
}

std::shared_ptr<Link> Cluster::link_to(const std::string& actor_id) {
  std::call_once(directory_made_, [&] { directory_.emplace(network_, connect_to_head()); });
  return directory_->link_to(actor_id);
}

}  // namespace raylite::actors
