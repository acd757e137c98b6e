#pragma once

#include <deque>

#include "base/wire/network.hpp"
#include "scheduler/protocol.hpp"

namespace raylite::scheduler {

/// A client's connection to the head or an agent. Use it from one thread at a time.
class Channel {
 public:
  /// `whom` names the other end in errors.
  Channel(wire::Network& network, const std::string& address, std::string whom);

  /// Waits for the answer. A refusal, or no answer, is an error.
  template <class Answer = Done>
  Answer ask(Message request) {
    Message answer = exchange(std::move(request));
    if (auto* expected = std::get_if<Answer>(&answer)) return std::move(*expected);
    throw Error("{} gave the wrong kind of answer", whom_);
  }

  void post(Message message);

  /// The next message that answers no `ask`.
  std::optional<Message> next_notice();

  /// What went wrong with the connection since the last call, if anything. ZeroMQ keeps trying to mend it.
  std::optional<std::string> failure();
  /// Throws that.
  void check();
  /// Whether it has connected anew since the last call, as `failure` has seen. The other end then knows nothing of it.
  bool has_reconnected() {
    return std::exchange(times_seen_, std::max(connection_.times_accepted, 1)) < connection_.times_accepted;
  }

  void flush_on_close(Millis limit) { connection_.socket.flush_on_close(limit); }

  void add_to(wire::Poller& poller) const { poller.add(connection_.socket).add(connection_.events); }

 private:
  Message exchange(Message request);

  wire::WatchedConnection connection_;
  std::string whom_;
  uint64_t last_request_ = 0;
  int times_seen_ = 1;
  std::deque<Message> notices_;
};

}  // namespace raylite::scheduler
