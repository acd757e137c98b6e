#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace zmq {
class message_t;
class socket_t;
}  // namespace zmq

namespace raylite::wire {

/// A listener's name for one connection.
using Peer = std::string;

/// Received bytes, still in ZeroMQ's memory, and so at any alignment.
class Received {
 public:
  Received(Peer sender, zmq::message_t&& frame);

  std::string_view bytes() const;
  /// Keeps the bytes alive.
  std::shared_ptr<const void> owner() const { return frame_; }
  /// Empty except on a listener.
  const Peer& sender() const { return sender_; }

 private:
  Peer sender_;
  std::shared_ptr<zmq::message_t> frame_;
};

/// One end of authenticated, encrypted connections that carry whole messages in order. Sending never blocks.
/// Use it from one thread at a time.
class Socket {
 public:
  Socket(Socket&&) noexcept;
  Socket& operator=(Socket&&) noexcept;
  ~Socket();

  /// The "HOST:PORT" that it listens on or connects to.
  const std::string& address() const { return address_; }

  void send(std::string bytes);
  /// Sends without a copy. `bytes` must stay as they are until ZeroMQ has dropped its share of `loan`.
  void send_borrowed(std::string_view bytes, std::shared_ptr<const void> loan);
  /// Answers on a listener. False if the peer's connection has closed.
  bool send_to(const Peer& peer, std::string bytes);
  std::optional<Received> try_receive();

  /// Sleeps until something may have arrived. Call it straight after `try_receive` has found nothing.
  void wait(Millis timeout) const;
  /// The same, for when it is likely to come soon.
  void wait_eagerly(Millis timeout) const;

  /// For sleeping without touching the socket. It signals only what arrives after `try_receive` has found nothing,
  /// and any other use of the socket may swallow the signal.
  int wakeup_fd() const;

  /// Drops what is sent while this many messages are still waiting to leave.
  void limit_backlog(int messages);

  /// By default, closing drops what has not yet been sent.
  void flush_on_close(Millis limit);

 private:
  friend class Network;
  friend class Poller;
  Socket(zmq::socket_t&& socket, std::string address, size_t max_message_bytes);
  void check_size(std::string_view bytes) const;

  std::unique_ptr<zmq::socket_t> socket_;
  std::string address_;
  size_t max_message_bytes_;
};

/// Waits for any of several sockets and file descriptors to have input.
class Poller {
 public:
  Poller& add(const Socket& socket);
  Poller& add(int fd);

  /// Returns early on a signal.
  void wait(Millis timeout);

 private:
  std::vector<void*> sockets_;
  std::vector<int> fds_;
};

}  // namespace raylite::wire
