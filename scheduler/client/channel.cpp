#include "scheduler/client/channel.hpp"

namespace raylite::scheduler {

Channel::Channel(wire::Network& network, const std::string& address, std::string whom)
    : connection_(network.connect_watched(address, max_message_bytes)), whom_(std::move(whom)) {}

void Channel::post(Message message) { connection_.socket.send(encode({0, std::move(message)})); }

Message Channel::exchange(Message request) {
  connection_.socket.send(encode({++last_request_, std::move(request)}));
  for (AwakeClock clock; clock.now() < heartbeat_deadline;) {
    wire::Poller poller;
    add_to(poller);
    poller.wait(heartbeat_interval);
    while (const auto received = connection_.socket.try_receive()) {
      Envelope answer = decode(received->bytes());
      if (answer.request == 0) notices_.push_back(std::move(answer.message));
      if (answer.request != last_request_) continue;
      if (const auto* refusal = std::get_if<Refusal>(&answer.message)) throw Error("{}", refusal->reason);
      return std::move(answer.message);
    }
    check();
  }
  throw Error("cannot reach {} at {}: it does not answer", whom_, connection_.socket.address());
}

std::optional<Message> Channel::next_notice() {
  if (!notices_.empty()) {
    Message notice = std::move(notices_.front());
    notices_.pop_front();
    return notice;
  }
  while (const auto received = connection_.socket.try_receive()) {
    if (Envelope envelope = decode(received->bytes()); envelope.request == 0) return std::move(envelope.message);
  }
  return std::nullopt;
}

std::optional<std::string> Channel::failure() {
  const auto reason = connection_.failure();
  if (!reason) return std::nullopt;
  return fmt::format("cannot reach {} at {}: {}", whom_, connection_.socket.address(), *reason);
}

void Channel::check() {
  if (const auto reason = failure()) throw Error("{}", *reason);
}

}  // namespace raylite::scheduler
