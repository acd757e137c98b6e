#pragma once

#include <deque>
#include <functional>
#include <map>

#include "collectives/endpoint.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

/// Ordered messages between any two ranks, over ZeroMQ. Connections open on first use.
class TcpLinks {
 public:
  static constexpr size_t max_message_bytes = 16 << 20;
  static constexpr size_t chunk_bytes = 256 * 1024;

  /// Messages in one lane keep their order, and do not wait for the other's.
  enum class Lane : uint8_t { collective, direct };

  TcpLinks(wire::Network& network, wire::Socket listener, int rank, std::vector<Contact> contacts,
           const Patience& patience);

  TcpLinks(const TcpLinks&) = delete;
  TcpLinks& operator=(const TcpLinks&) = delete;
  ~TcpLinks();

  int rank() const { return rank_; }

  /// Never waits.
  void send(int peer, std::string bytes, Lane lane = Lane::collective);

  /// Runs `body`, which may send without copying, and returns once ZeroMQ has let go of all that it lent.
  void lending(const std::function<void()>& body);
  void send_borrowed(int peer, std::span<const std::byte> bytes);

  wire::Received receive(int peer, Lane lane = Lane::collective);
  wire::Received receive_exactly(int peer, size_t bytes, Lane lane = Lane::collective);
  /// What was sent in chunks.
  void receive_into(int peer, Bytes destination, Lane lane = Lane::collective);

 private:
  using Route = std::pair<int, Lane>;

  wire::Socket& socket_to(Route route);
  void sort_arrivals();
  void check_while_waiting(Clock::time_point since, int peer);

  wire::Network& network_;
  wire::Socket listener_;
  int rank_;
  std::vector<Contact> contacts_;
  const Patience& patience_;
  std::map<Route, wire::WatchedConnection> outgoing_;
  std::map<wire::Peer, Route> senders_;
  std::map<Route, std::deque<wire::Received>> arrived_;
  std::shared_ptr<const int> loan_ = std::make_shared<int>();
  int last_borrower_ = 0;
};

}  // namespace raylite::collectives
