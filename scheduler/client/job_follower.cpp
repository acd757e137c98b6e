#include "scheduler/client/job_follower.hpp"

#include "base/text.hpp"

#include <csignal>

namespace raylite::scheduler {

JobFollower::JobFollower(wire::Network& network, const std::string& head_address, const std::string& job, LineSink sink)
    : head_(network, head_address, "the head"),
      job_(head_.ask<JobInfo>(WatchJob{job})),
      agent_(network, job_.agent_address, "the node that keeps the log of " + job),
      sink_(std::move(sink)) {}

void JobFollower::deliver(const LogLines& read) {
  offset_ = read.next_offset;
  for (std::string_view rest = read.lines; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.starts_with(static_cast<char>(Stream::end))) {
      driver_status_ = parse_int(line.substr(1));
    } else if (!line.empty()) {
      if (line.starts_with(static_cast<char>(Stream::results))) driver_status_.reset();  // It has been restarted.
      sink_(Stream{line[0]}, line.substr(1));
    }
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
}

void JobFollower::catch_up() {
  for (;;) {
    const auto read = agent_.ask<LogLines>(ReadLog{job_.id, offset_});
    if (read.lines.empty()) return;
    deliver(read);
  }
}

void JobFollower::cancel_job() {
  if (head_failure_) return agent_.post(CancelJob{job_.id});
  head_.ask(CancelJob{job_.id});
}

void JobFollower::take_news() {
  // Failures are read first, so that whatever came before them is seen below.
  while (auto failure = agent_.failure()) {
    agent_failure_ = std::move(failure);
    awaited_offset_.reset();  // The read went down with the connection.
  }
  while (auto failure = head_.failure()) head_failure_ = std::move(failure);
  if (head_.has_reconnected()) {
    head_failure_.reset();
    head_.post(WatchJob{job_.id});
  }
  while (auto notice = head_.next_notice()) {
    if (auto* job = std::get_if<JobInfo>(&*notice)) job_ = std::move(*job);
  }
  while (const auto notice = agent_.next_notice()) {
    // Another read may have overtaken the one that this answers.
    const auto* read = std::get_if<LogLines>(&*notice);
    if (read == nullptr || read->offset == awaited_offset_) awaited_offset_.reset();
    if (read != nullptr && read->offset == offset_) deliver(*read);
  }
  if (job_.state != JobState::running || !head_failure_) return;
  if (driver_status_ && driver_status_ != exit_status_for_signal(SIGKILL)) {  // The head restarts one that was killed.
    job_.exit_status = *driver_status_;
    job_.state = job_.exit_status == 0 ? JobState::succeeded : JobState::failed;
  } else if (agent_failure_) {
    throw Error("{}", *agent_failure_);
  }
}

bool JobFollower::follow(int wakeup_fd, const std::function<bool()>& has_seen_enough) {
  for (take_news(); job_.state == JobState::running; take_news()) {
    if (is_readable(wakeup_fd) || (has_seen_enough && has_seen_enough())) return false;
    if (!awaited_offset_) agent_.post(ReadLog{job_.id, *(awaited_offset_ = offset_), true});
    wire::Poller poller;
    head_.add_to(poller);
    agent_.add_to(poller);
    poller.add(wakeup_fd).wait(heartbeat_interval);
  }
  try {
    if (!agent_failure_) catch_up();
  } catch (const Error&) {
    take_news();  // An agent that is leaving sends its readers the rest first.
  }
  return true;
}

}  // namespace raylite::scheduler
