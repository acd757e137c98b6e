#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/waker.hpp"
#include "base/wire/network.hpp"
#include "trainer/group/event.hpp"

/// Requests to a running training job, and their answers, are events.
namespace raylite::trainer {

/// The driver's side. It turns requests into commands for the ranks, whose answers carry the same `request` number.
class ControlServer {
 public:
  /// `send_command` is called from another thread.
  ControlServer(wire::Network& network, std::function<void(const Event&)> send_command);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  ~ControlServer();

  const std::string& address() const { return listener_.address(); }

  void answer(int64_t request, const Event& event);

 private:
  void serve();
  void take_request(const wire::Received& message);
  void resume_if_abandoned();

  wire::Socket listener_;
  std::function<void(const Event&)> send_command_;
  struct Asker {
    wire::Peer peer;
    int64_t tag = 0;  ///< Its own number for the request.
  };
  std::map<int64_t, Asker> askers_;
  int64_t last_request_ = 0;
  std::set<wire::Peer> pausers_;

  std::mutex mutex_;
  std::vector<std::pair<int64_t, Event>> answers_;
  bool closing_ = false;
  Waker waker_;
  std::thread thread_;
};

/// A pause that is asked for through this lasts no longer than it does.
class ControlClient {
 public:
  ControlClient(wire::Network& network, const std::string& address);

  /// Nothing if there is input on `wakeup_fd` first. A refusal is an error.
  std::optional<Event> ask(Event request, int wakeup_fd);

 private:
  wire::WatchedConnection connection_;
  int64_t last_tag_ = 0;
};

}  // namespace raylite::trainer
