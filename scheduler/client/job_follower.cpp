#include "scheduler/client/job_follower.hpp"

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
    if (!line.empty()) sink_(Stream{line[0]}, line.substr(1));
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

void JobFollower::take_job_news() {
  while (auto notice = head_.next_notice()) {
    if (auto* job = std::get_if<JobInfo>(&*notice)) job_ = std::move(*job);
  }
}

bool JobFollower::follow(int wakeup_fd) {
  for (take_job_news(); job_.state == JobState::running; take_job_news()) {
    while (const auto notice = agent_.next_notice()) {
      // `catch_up` may have overtaken the read that this answers.
      const bool is_next = std::exchange(awaited_offset_, std::nullopt) == offset_;
      if (const auto* read = std::get_if<LogLines>(&*notice); read != nullptr && is_next) deliver(*read);
    }
    if (!awaited_offset_) agent_.post(ReadLog{job_.id, *(awaited_offset_ = offset_), true});
    if (is_readable(wakeup_fd)) return false;
    head_.check();
    agent_.check();
    wire::Poller poller;
    head_.add_to(poller);
    agent_.add_to(poller);
    poller.add(wakeup_fd).wait(heartbeat_interval);
  }
  catch_up();
  return true;
}

}  // namespace raylite::scheduler
