#include "actors/link.hpp"

#include <poll.h>

#include "actors/call_format.hpp"
#include "actors/errors.hpp"
#include "base/bytes.hpp"

namespace raylite::actors {
namespace {

using scheduler::ActorState;

const Waker& this_threads_waker() {
  thread_local const Waker waker;
  return waker;
}

}  // namespace

Link::Link(std::shared_ptr<wire::Network> network, const std::string& actor_id)
    : network_(std::move(network)), info_{.id = actor_id} {}

bool Link::has_room() const {
  const std::lock_guard lock(mutex_);
  return unanswered_.size() < max_calls_in_flight && bytes_in_flight_ < max_bytes_in_flight;
}

std::shared_ptr<Outcome> Link::send(Lane lane, std::string call) {
  if (call.size() > max_call_bytes)
    throw Error("a call of {} bytes is over the limit of {}", call.size(), max_call_bytes);
  if (lane == Lane::mailbox && !has_room()) wait(std::array{this}, [this] { return has_room(); }, never);

  auto outcome = std::make_shared<Outcome>();
  const std::lock_guard lock(mutex_);
  bytes_in_flight_ += call.size();
  unanswered_.emplace(++last_call_, Unanswered{outcome, call.size()});
  switch (info_.state) {
    case ActorState::running: transmit({lane, last_call_, std::move(call)}); break;
    case ActorState::ended: fail_calls(); break;
    default: unsent_.push_back({lane, last_call_, std::move(call)});
  }
  wake_waiters();  // Using a socket may have swallowed the signal that they sleep on.
  return outcome;
}

void Link::transmit(Unsent unsent) {
  auto& socket = sockets_.at(static_cast<size_t>(unsent.lane));
  if (!socket) {
    const auto& [mailbox, control] = info_.addresses;
    socket = network_->connect(unsent.lane == Lane::mailbox ? mailbox : control, max_call_bytes);
  }
  unsent.call.replace(0, sizeof(CallHeader), bytes_of(CallHeader{target_, unsent.number}));
  socket->send(std::move(unsent.call));
}

void Link::read_replies() {
  for (auto& socket : sockets_) {
    if (!socket) continue;
    while (auto reply = socket->try_receive()) take_reply(std::move(*reply));
  }
}

void Link::take_reply(wire::Received reply) {
  std::string_view content = reply.bytes();
  const auto header = take_front<ReplyHeader>(content);
  const auto found = unanswered_.find(header.call);
  if (found == unanswered_.end()) return;
  wake_waiters();
  Outcome& outcome = *found->second.outcome;
  if (header.kind == ReplyKind::streamed) {
    outcome.streamed.emplace_back(content);
    return;
  }
  if (header.kind == ReplyKind::threw) {
    outcome.failure = std::make_exception_ptr(ActorThrew("{}: {}", info_.label(), content));
  } else {
    outcome.reply = std::move(reply);
  }
  outcome.is_settled = true;
  bytes_in_flight_ -= found->second.bytes;
  unanswered_.erase(found);
}

std::vector<std::string> Link::take_streamed(Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  return std::exchange(outcome.streamed, {});
}

void Link::update(scheduler::ActorInfo info) {
  const std::lock_guard lock(mutex_);
  const bool was_running = info_.state == ActorState::running;
  if (was_running && info.state == ActorState::running && info.restarts == info_.restarts) return;
  read_replies();
  info_ = std::move(info);
  sockets_ = {};
  // Calls that were never sent can still go to the next life. The others may have run, so they must not.
  if (was_running || info_.state == ActorState::ended) fail_calls();
  if (info_.state == ActorState::running) {
    target_ = target_of(info_.id, info_.restarts);
    for (Unsent& unsent : std::exchange(unsent_, {})) transmit(std::move(unsent));
  }
  wake_waiters();
}

void Link::fail_calls() {
  const auto failure = std::make_exception_ptr(ActorLost("{} was lost: {}{}", info_.label(), info_.reason,
                                                         info_.state == ActorState::ended ? "" : "; it is restarting"));
  for (auto& [number, call] : std::exchange(unanswered_, {})) {
    call.outcome->failure = failure;
    call.outcome->is_settled = true;
  }
  unsent_.clear();
  bytes_in_flight_ = 0;
}

scheduler::ActorInfo Link::info() const {
  const std::lock_guard lock(mutex_);
  return info_;
}

void Link::wake_waiters() const {
  for (const Waker* waiter : waiters_) waiter->wake();
}

bool Link::wait(std::span<Link* const> links, const std::function<bool()>& is_done, Clock::time_point deadline,
                int wakeup_fd) {
  const Waker& waker = this_threads_waker();
  std::vector<pollfd> watched;
  for (;;) {
    watched.assign({{waker.fd(), POLLIN, 0}, {wakeup_fd, POLLIN, 0}});
    for (Link* link : links) {
      const std::lock_guard lock(link->mutex_);
      link->read_replies();
      link->waiters_.push_back(&waker);
      for (const auto& socket : link->sockets_) {
        if (socket) watched.push_back({socket->wakeup_fd(), POLLIN, 0});
      }
    }
    const bool done = is_done();
    const Millis patience = std::min<Millis>(time_until(deadline), 1min);
    if (!done && patience > 0ms) poll(watched.data(), watched.size(), static_cast<int>(patience.count()));
    for (Link* link : links) {
      const std::lock_guard lock(link->mutex_);
      std::erase(link->waiters_, &waker);
    }
    if (watched[0].revents != 0) waker.clear();
    if (done || patience == 0ms || watched[1].revents != 0) return done;
  }
}

}  // namespace raylite::actors
