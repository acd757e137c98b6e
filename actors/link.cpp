#include "actors/link.hpp"

#include "actors/errors.hpp"
#include "base/bytes.hpp"

namespace raylite::actors {
namespace {

using scheduler::ActorState;

constexpr Millis news_delay = 2s;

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

bool Link::await_room(int wakeup_fd) {
  return has_room() || wait(std::array{this}, [this] { return has_room(); }, never, wakeup_fd);
}

std::shared_ptr<Outcome> Link::send(Lane lane, Outgoing call) {
  if (call.bytes.size() > max_call_bytes)
    throw Error("a call of {} bytes is over the limit of {}", call.bytes.size(), max_call_bytes);
  if (lane == Lane::mailbox) await_room();

  auto outcome = std::make_shared<Outcome>();
  const size_t bytes = call.bytes.size() + call.shared_bytes;
  const std::lock_guard lock(mutex_);
  bytes_in_flight_ += bytes;
  if (call.room) ++rooms_in_flight_;
  unanswered_.emplace(++last_call_, Unanswered{outcome, bytes, std::move(call.room)});
  Unsent unsent{lane, {0, last_call_, call.shared_bytes}, std::move(call.bytes)};
  switch (info_.state) {
    case ActorState::running: transmit(std::move(unsent)); break;
    case ActorState::ended: fail_calls(info_.reason); break;
    default: unsent_.push_back(std::move(unsent));
  }
  wake_waiters();  // Using a socket may have swallowed the signal that they sleep on.
  return outcome;
}

void Link::settle(Outcome& outcome, std::string result, std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (outcome.is_settled) return;
  const auto owner = std::make_shared<std::string>(std::move(result));
  outcome.owner = owner;
  outcome.result = *owner;
  outcome.failure = std::move(failure);
  outcome.is_settled = true;
  wake_waiters();
}

void Link::transmit(Unsent unsent) {
  if (unsent.lane == Lane::mailbox && !mailbox_) {
    mailbox_ = network_->connect_watched(info_.addresses.mailbox, max_call_bytes);
    check_connection();  // Its events signal only once they have been read.
  }
  if (unsent.lane == Lane::control && !control_) control_ = network_->connect(info_.addresses.control, max_call_bytes);
  unsent.header.target = target_;
  unsent.call.replace(0, sizeof(CallHeader), bytes_of(unsent.header));
  (unsent.lane == Lane::mailbox ? mailbox_->socket : *control_).send(std::move(unsent.call));
}

void Link::read_replies() {
  for (wire::Socket* socket : {mailbox_ ? &mailbox_->socket : nullptr, control_ ? &*control_ : nullptr}) {
    if (socket == nullptr) continue;
    while (auto reply = socket->try_receive()) take_reply(*reply);
  }
}

/// The head usually reports a death within a moment, and knows the cause. This is for when it cannot.
void Link::check_connection() {
  while (mailbox_ && mailbox_->failure()) given_up_at_ = std::min(given_up_at_, Clock::now() + news_delay);
  if (Clock::now() < given_up_at_) return;
  disconnect();
  fail_calls("its connection closed");
  wake_waiters();
}

void Link::disconnect() {
  read_replies();
  mailbox_.reset();
  control_.reset();
  given_up_at_ = never;
}

void Link::take_reply(const wire::Received& reply) {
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
    outcome.owner = reply.owner();
    outcome.result = content;
  }
  outcome.is_settled = true;
  bytes_in_flight_ -= found->second.bytes;
  if (found->second.room) --rooms_in_flight_;
  unanswered_.erase(found);
}

std::vector<std::string> Link::take_streamed(Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  return std::exchange(outcome.streamed, {});
}

void Link::update(scheduler::ActorInfo info) {
  const std::lock_guard lock(mutex_);
  const bool was_running = info_.state == ActorState::running;
  is_leaving_ = info.is_leaving;
  if (was_running && info.state == ActorState::running && info.restarts == info_.restarts) return wake_waiters();
  disconnect();
  info_ = std::move(info);
  // Calls that were never sent can still go to the next life. The others may have run, so they must not.
  if (info_.state == ActorState::ended) {
    fail_calls(info_.reason);
  } else if (was_running) {
    fail_calls(info_.reason + "; it is restarting");
  }
  if (info_.state == ActorState::running) {
    target_ = target_of(info_.id, info_.restarts);
    for (Unsent& unsent : std::exchange(unsent_, {})) transmit(std::move(unsent));
  }
  wake_waiters();
}

void Link::fail_calls(std::string_view reason) {
  const auto failure = std::make_exception_ptr(ActorLost("{} was lost: {}", info_.label(), reason));
  for (auto& [number, call] : std::exchange(unanswered_, {})) {
    call.outcome->failure = failure;
    call.outcome->is_settled = true;
  }
  unsent_.clear();
  bytes_in_flight_ = 0;
  rooms_in_flight_ = 0;
}

scheduler::ActorInfo Link::info() const {
  const std::lock_guard lock(mutex_);
  return info_;
}

void Link::wake_waiters() const {
  for (const Waker* waiter : waiters_) waiter->wake();
}

Clock::time_point Link::enlist(const Waker& waiter, bool checks_connection, std::vector<pollfd>& watched,
                               bool& is_streaming) {
  const std::lock_guard lock(mutex_);
  read_replies();
  if (checks_connection || given_up_at_ != never) check_connection();
  is_streaming = is_streaming || unanswered_.size() > 16;
  waiters_.push_back(&waiter);
  watched.push_back({mailbox_ ? mailbox_->socket.wakeup_fd() : -1, POLLIN, 0});
  watched.push_back({control_ ? control_->wakeup_fd() : -1, POLLIN, 0});
  watched.push_back({mailbox_ ? mailbox_->events.wakeup_fd() : -1, POLLIN, 0});
  return given_up_at_;
}

bool Link::wait(std::span<Link* const> links, const std::function<bool()>& is_done, Clock::time_point deadline,
                int wakeup_fd) {
  const Waker& waker = this_threads_waker();
  std::vector<pollfd> watched;
  for (bool checks_connections = deadline <= Clock::now();;) {
    watched.assign({{waker.fd(), POLLIN, 0}, {wakeup_fd, POLLIN, 0}});
    auto wake_at = std::min(deadline, Clock::now() + 1min);
    bool is_streaming = false;
    for (Link* link : links)
      wake_at = std::min(wake_at, link->enlist(waker, checks_connections, watched, is_streaming));
    const bool done = is_done();
    const bool is_late = Clock::now() >= deadline;
    // In a stream of calls the cores have better things to do, and sleeping lets replies come in batches.
    if (!done && !is_late && is_streaming)
      poll(watched.data(), watched.size(), static_cast<int>(time_until(wake_at).count()));
    if (!done && !is_late && !is_streaming) poll_eagerly(watched, time_until(wake_at));

    checks_connections = false;
    for (size_t index = 0; index < links.size(); ++index) {
      const std::lock_guard lock(links[index]->mutex_);
      std::erase(links[index]->waiters_, &waker);
      checks_connections = checks_connections || watched[2 + 3 * index + 2].revents != 0;
    }
    if (watched[0].revents != 0) waker.clear();
    if (done || is_late || watched[1].revents != 0) return done;
  }
}

}  // namespace raylite::actors
