#pragma once

#include <deque>
#include <map>

#include "base/wire/network.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

/// Ordered messages between any two ranks, over ZeroMQ. Connections open on first use.
class TcpLinks {
 public:
  static constexpr size_t max_message_bytes = 64 << 20;

  /// `key` is the same on all ranks and on no other group, whose stray messages it keeps out.
  TcpLinks(wire::Network& network, wire::Socket listener, int rank, std::vector<std::string> addresses, std::string key,
           const Patience& patience);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(addresses_.size()); }

  void send(int peer, std::string bytes);
  /// `bytes` must stay as they are until `finish_sending` or `close` has returned.
  void send_borrowed(int peer, std::span<const std::byte> bytes);
  void finish_sending();
  /// Gives up on all that is unsent.
  void close();

  wire::Received receive(int peer);

 private:
  wire::Socket& socket_to(int peer);
  void sort_arrivals();
  void check_while_waiting(Clock::time_point since, int peer);

  wire::Network& network_;
  wire::Socket listener_;
  int rank_;
  std::vector<std::string> addresses_;
  std::string key_;
  const Patience& patience_;
  std::map<int, wire::WatchedConnection> outgoing_;
  std::map<wire::Peer, int> senders_;
  std::vector<std::deque<wire::Received>> arrived_;
  std::shared_ptr<const int> loan_ = std::make_shared<int>();
  int last_borrower_ = 0;
};

}  // namespace raylite::collectives
