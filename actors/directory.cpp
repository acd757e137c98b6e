#include "actors/directory.hpp"

#include "base/text.hpp"

namespace raylite::actors {

using scheduler::ActorInfo;
using scheduler::ActorState;

Directory::Directory(std::shared_ptr<wire::Network> network, scheduler::Channel head, std::string own_job)
    : network_(std::move(network)),
      head_(std::move(head)),
      own_job_(std::move(own_job)),
      listener_([this] { listen(); }) {}

Directory::~Directory() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  waker_.wake();
  listener_.join();
  for (const auto& [id, link] : links_) {
    ActorInfo info = link->info();
    info.state = ActorState::ended;
    info.reason = "the Runtime has ended";
    link->update(std::move(info));
  }
}

std::shared_ptr<Link> Directory::link_to(const std::string& actor_id) {
  const std::lock_guard lock(mutex_);
  auto& link = links_[actor_id];
  if (!link) {
    link = std::make_shared<Link>(network_, actor_id);
    unwatched_.push_back(actor_id);
    waker_.wake();
  }
  return link;
}

void Directory::listen() {
  for (;;) {
    wire::Poller poller;
    head_.add_to(poller);
    poller.add(waker_.fd()).wait(1min);
    waker_.clear();
    while (head_.failure()) continue;  // Calls go on without the head.
    const std::lock_guard lock(mutex_);
    if (closing_) return;
    if (head_.has_reconnected()) {
      if (!own_job_.empty()) head_.post(scheduler::AttachJob{own_job_});
      unwatched_ = keys_of(links_);
    }
    for (std::string& id : std::exchange(unwatched_, {})) head_.post(scheduler::WatchActor{std::move(id)});
    while (auto notice = head_.next_notice()) {
      if (auto* info = std::get_if<ActorInfo>(&*notice)) pass_on(std::move(*info));
    }
  }
}

void Directory::pass_on(ActorInfo info) {
  const auto link = links_.find(info.id);
  if (link == links_.end()) return;
  const bool has_ended = info.state == ActorState::ended;
  link->second->update(std::move(info));
  if (has_ended) links_.erase(link);
}

}  // namespace raylite::actors
