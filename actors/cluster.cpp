#include "actors/cluster.hpp"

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
  lifeline.ask<scheduler::JobInfo>(scheduler::StartJob{job_, access_.node, unix_seconds()});
  owns_job_ = true;
  std::call_once(directory_made_, [&] { directory_.emplace(network_, std::move(lifeline)); });
}

Cluster::~Cluster() {
  try {
    if (owns_job_) ask(scheduler::FinishJob{job_, std::uncaught_exceptions() > 0 ? exit_failed : 0});
  } catch (const std::exception& error) {
    log::warning("{}", error.what());
  }
  current_cluster = nullptr;
}

Cluster& Cluster::current() {
  if (Cluster* cluster = current_cluster) return *cluster;
  throw Error("actors can be used only while a raylite::Runtime exists");
}

void Cluster::note_job(const std::string& note) {
  try {
    ask(scheduler::NoteJob{job_, note});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job's log has the same news.
  }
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
