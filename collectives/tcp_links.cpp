#include "collectives/tcp_links.hpp"

#include <thread>

#include "base/bytes.hpp"

namespace raylite::collectives {

TcpLinks::TcpLinks(wire::Network& network, wire::Socket listener, int rank, std::vector<std::string> addresses,
                   std::string key, const Patience& patience)
    : network_(network),
      listener_(std::move(listener)),
      rank_(rank),
      addresses_(std::move(addresses)),
      key_(std::move(key)),
      patience_(patience),
      arrived_(addresses_.size()) {}

wire::Socket& TcpLinks::socket_to(int peer) {
  if (const auto open = outgoing_.find(peer); open != outgoing_.end()) return open->second.socket;
  wire::Socket& socket =
      outgoing_.emplace(peer, network_.connect_watched(addresses_[peer], max_message_bytes)).first->second.socket;
  socket.flush_on_close(1s);  // A rank can finish before its last message has left.
  socket.send(std::string(key_).append(bytes_of(rank_)));
  return socket;
}

void TcpLinks::check_while_waiting(Clock::time_point since, int peer) {
  patience_.check(since, peer);
  if (Clock::now() - since < Patience::check_interval) return;
  for (auto& [other, connection] : outgoing_) {
    while (connection.failure()) continue;  // A peer that has finished closes its end, which is no fault.
    if (connection.times_accepted > 1) throw CollectiveError("the connection to rank {} broke", other);
  }
}

void TcpLinks::send(int peer, std::string bytes) { socket_to(peer).send(std::move(bytes)); }

void TcpLinks::send_borrowed(int peer, std::span<const std::byte> bytes) {
  last_borrower_ = peer;
  socket_to(peer).send_borrowed({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, loan_);
}

void TcpLinks::finish_sending() {
  for (const auto since = Clock::now(); loan_.use_count() > 1; std::this_thread::sleep_for(20us)) {
    check_while_waiting(since, last_borrower_);
    sort_arrivals();
  }
}

void TcpLinks::close() {
  for (auto& [peer, connection] : outgoing_) connection.socket.flush_on_close(0ms);
  outgoing_.clear();
  while (loan_.use_count() > 1) std::this_thread::sleep_for(20us);
}

void TcpLinks::sort_arrivals() {
  while (auto message = listener_.try_receive()) {
    if (const auto sender = senders_.find(message->sender()); sender != senders_.end()) {
      arrived_[sender->second].push_back(std::move(*message));
    } else if (std::string_view hello = message->bytes(); hello.starts_with(key_)) {
      // Only a connection's first message says who it is from. After a broken connection the stream has a gap, and
      // the rest of it is rightly ignored.
      hello.remove_prefix(key_.size());
      if (const int rank = take_front<int>(hello); rank >= 0 && rank < size()) senders_[message->sender()] = rank;
    }
  }
}

wire::Received TcpLinks::receive(int peer) {
  auto& queue = arrived_[peer];
  for (const auto since = Clock::now(); queue.empty();) {
    sort_arrivals();
    if (!queue.empty()) break;
    check_while_waiting(since, peer);
    listener_.wait(Patience::check_interval);
  }
  wire::Received message = std::move(queue.front());
  queue.pop_front();
  return message;
}

}  // namespace raylite::collectives
