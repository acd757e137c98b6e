#include "trainer/control.hpp"

namespace raylite::trainer {
namespace {

constexpr size_t max_message_bytes = 1 << 20;
constexpr Millis probe_interval = 250ms;

}  // namespace

ControlServer::ControlServer(wire::Network& network, std::function<void(const Event&)> send_command)
    : listener_(network.listen(max_message_bytes)),
      send_command_(std::move(send_command)),
      thread_([this] { serve(); }) {}

ControlServer::~ControlServer() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  waker_.wake();
  thread_.join();
}

void ControlServer::answer(int64_t request, const Event& event) {
  const std::lock_guard lock(mutex_);
  answers_.emplace_back(request, event);
  waker_.wake();
}

void ControlServer::serve() {
  for (;;) {
    wire::Poller().add(listener_).add(waker_.fd()).wait(pausers_.empty() ? 1min : probe_interval);
    waker_.clear();
    while (const auto message = listener_.try_receive()) take_request(*message);
    resume_if_abandoned();
    const std::lock_guard lock(mutex_);
    for (auto& [request, event] : std::exchange(answers_, {})) {
      const auto asker = askers_.extract(request);
      if (asker) listener_.send_to(asker.mapped().peer, event.set("tag", asker.mapped().tag).to_json());
    }
    if (closing_) return;
  }
}

void ControlServer::take_request(const wire::Received& message) {
  auto request = Event::from_json(message.bytes());
  if (!request) return;
  if (request->kind() == "pause") pausers_.insert(message.sender());
  if (request->kind() == "resume") pausers_.clear();
  askers_[++last_request_] = {message.sender(), request->whole("tag")};
  send_command_(request->set("request", last_request_));
}

/// Sending is how a listener learns that a connection has closed.
void ControlServer::resume_if_abandoned() {
  const size_t gone = std::erase_if(pausers_, [&](const wire::Peer& peer) { return !listener_.send_to(peer, ""); });
  if (gone > 0 && pausers_.empty()) send_command_(Event("resume"));
}

ControlClient::ControlClient(wire::Network& network, const std::string& address)
    : connection_(network.connect_watched(address, max_message_bytes)) {}

std::optional<Event> ControlClient::ask(Event request, int wakeup_fd) {
  connection_.socket.send(request.set("tag", ++last_tag_).to_json());
  while (!is_readable(wakeup_fd)) {
    while (const auto message = connection_.socket.try_receive()) {
      auto answer = Event::from_json(message->bytes());
      if (!answer || answer->whole("tag") != last_tag_) continue;  // A probe, or an abandoned wait's.
      if (answer->kind() == "refusal") throw Error("{}", answer->text("message"));
      return answer->erase("tag");
    }
    if (connection_.failure()) throw Error("the job has ended");
    wire::Poller().add(connection_.socket).add(connection_.events).add(wakeup_fd).wait(1min);
  }
  return std::nullopt;
}

}  // namespace raylite::trainer
