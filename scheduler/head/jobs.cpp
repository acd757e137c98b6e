// The head's dealings with jobs. A job ends once its driver and all of its actors have.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "scheduler/head/head.hpp"

namespace raylite::scheduler {

Message Head::answer(const wire::Peer& sender, const StartJob& request) {
  if (shutting_down_) throw Error("the cluster is stopping");
  if (jobs_.contains(request.id)) throw Error("there is already a job named {}", request.id);
  const auto host = std::ranges::find_if(nodes_, [&](const auto& entry) {
    const NodeInfo& node = entry.second.info;
    return node.alive && !node.is_leaving && (request.node.empty() ? node.beside_head : node.id == request.node);
  });
  if (host == nodes_.end()) throw Error("the node that would run the job's driver is not in the cluster");

  Node& node = host->second;
  Job& job = jobs_[request.id];
  changed_jobs_.insert(request.id);
  job.info = {request.id, node.info.id, node.info.address, request.submitted_at};
  if (request.driver) {
    job.max_restarts = request.max_restarts;
    start_process(
        node, job.driver.emplace(Launch{request.id, request.id, node.info.address, *request.driver, request.input}));
  } else {
    job.attached_driver = sender;
  }
  return job.info;
}

Message Head::answer(const wire::Peer&, const FinishJob& request) {
  if (Job& job = job_named(request.id); !job.driver) end_driver(job, request.exit_status, {});
  return Done{};
}

Message Head::answer(const wire::Peer&, const NoteJob& request) {
  JobInfo& job = job_named(request.id).info;
  job.note = request.note.value_or(job.note);
  job.control_address = request.control_address.value_or(job.control_address);
  job.checkpoint = request.checkpoint.value_or(job.checkpoint);
  if (request.checkpoint) job_named(request.id).restarts_used = 0;
  changed_jobs_.insert(request.id);
  return Done{};
}

Message Head::answer(const wire::Peer&, const CancelJob& request) {
  cancel(job_named(request.id));
  return Done{};
}

Message Head::answer(const wire::Peer& sender, const WatchJob& request) {
  Job& job = job_named(request.id);
  job.info.state == JobState::running ? static_cast<void>(job.watchers.insert(sender)) : notify({sender}, job.info);
  return job.info;
}

Head::Job& Head::job_named(const std::string& id) {
  if (const auto job = jobs_.find(id); job != jobs_.end()) return job->second;
  throw Error("there is no job named '{}'; `raylite jobs` lists them", id);
}

void Head::cancel(Job& job) {
  if (job.driver_ended) return;
  job.cancelled = true;
  changed_jobs_.insert(job.info.id);
  if (!job.driver) {
    end_driver(job, exit_failed, {});
  } else {
    stop_process(job.info.node, job.driver->id);
  }
}

Message Head::answer(const wire::Peer& sender, const AttachJob& request) {
  if (Job& job = job_named(request.id); !job.driver) job.attached_driver = sender;
  return Done{};
}

void Head::lose_driver(Job& job, int exit_status, const std::string& reason, bool may_restart) {
  const bool chose_to_end = reason.starts_with("exited");
  if (!may_restart || !reason.starts_with("was killed") || job.cancelled || job.restarts_used >= job.max_restarts) {
    const std::string rescue = job.info.checkpoint.empty() ? "" : "; its latest checkpoint is " + job.info.checkpoint;
    // One that chose its own status has already said why.
    return end_driver(
        job, exit_status,
        chose_to_end && exit_status <= exit_bad_usage ? "" : fmt::format("its driver {}{}", reason, rescue));
  }
  ++job.restarts_used;
  job.info.control_address.clear();
  changed_jobs_.insert(job.info.id);
  for (const std::string& id : std::set(job.actors)) kill(actors_.at(id), "its driver was restarted");
  Launch& driver = job.driver.value();
  driver.id = fmt::format("{}.{}", job.info.id, ++driver.driver_restarts);
  start_process(nodes_.at(job.info.node), driver);
}

void Head::end_driver(Job& job, int exit_status, std::string reason) {
  if (std::exchange(job.driver_ended, true)) return;
  job.info.exit_status = exit_status;
  changed_jobs_.insert(job.info.id);
  if (!job.cancelled) job.info.reason = std::move(reason);
  for (const std::string& id : std::set(job.actors)) {
    kill(actors_.at(id), job.cancelled ? "its job was cancelled" : "its job ended");
  }
  end_job_if_empty(job);
}

void Head::end_job_if_empty(Job& job) {
  if (!job.driver_ended || !job.actors.empty() || job.info.state != JobState::running) return;
  const JobState unsuccessful = job.cancelled ? JobState::cancelled : JobState::failed;
  job.info.state = job.info.exit_status == 0 ? JobState::succeeded : unsuccessful;
  notify(std::exchange(job.watchers, {}), job.info);
  ended_jobs_.push_back(job.info.id);
  changed_jobs_.insert(job.info.id);
  drop_objects_if_unused(job.info.id);
}

/// A job's detached actors may still need them, and its program.
void Head::drop_objects_if_unused(const std::string& id) {
  const auto job = jobs_.find(id);
  if (job != jobs_.end() && job->second.info.state == JobState::running) return;
  const auto uses_them = [&](const auto& entry) {
    return entry.second.info.job == id && entry.second.info.state != ActorState::ended;
  };
  if (std::ranges::none_of(actors_, uses_them)) drop_everywhere(id);
}

}  // namespace raylite::scheduler
