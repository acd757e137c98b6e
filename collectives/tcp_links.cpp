#include "collectives/tcp_links.hpp"

#include <thread>

#include "base/bytes.hpp"

namespace raylite::collectives {
namespace {

/// How long a rank stays awake for a message, giving way to ZeroMQ's thread, before it sleeps.
constexpr Millis eager_time = 1ms;

}  // namespace

TcpLinks::TcpLinks(wire::Network& network, wire::Socket listener, int rank, std::vector<Contact> contacts,
                   const Patience& patience)
    : network_(network),
      listener_(std::move(listener)),
      rank_(rank),
      contacts_(std::move(contacts)),
      patience_(patience) {}

/// A connection's first message says who it is from, after the receiver's own secret, which keeps other groups out.
wire::Socket& TcpLinks::socket_to(Route route) {
  if (const auto open = outgoing_.find(route); open != outgoing_.end()) return open->second.socket;
  const Contact& peer = contacts_[route.first];
  auto connection = network_.connect_watched(peer.address, max_message_bytes, peer.is_clear ? peer.secret : "");
  wire::Socket& socket = outgoing_.emplace(route, std::move(connection)).first->second.socket;
  socket.flush_on_close(30s);  // A rank can finish before its last message has left.
  socket.send(std::string(peer.secret).append(bytes_of(rank_)).append(bytes_of(route.second)));
  return socket;
}

TcpLinks::~TcpLinks() {
  if (!patience_.is_aborted()) return;
  for (auto& [route, connection] : outgoing_) connection.socket.flush_on_close(0ms);
}

void TcpLinks::sort_arrivals() {
  while (auto message = listener_.try_receive()) {
    if (const auto sender = senders_.find(message->sender()); sender != senders_.end()) {
      arrived_[sender->second].push_back(std::move(*message));
    } else if (std::string_view hello = message->bytes(); hello.starts_with(contacts_[rank_].secret)) {
      hello.remove_prefix(contacts_[rank_].secret.size());
      senders_[message->sender()] = Route{take_front<int>(hello), take_front<Lane>(hello)};
    }
  }
}

void TcpLinks::check_while_waiting(Clock::time_point since, int peer) {
  try {
    patience_.check(since, peer);
    if (Clock::now() - since < Patience::check_interval) return;
    for (auto& [route, connection] : outgoing_) {
      while (connection.failure()) continue;  // A peer that has finished closes its end, which is no fault.
      if (connection.times_accepted > 1) throw CollectiveError("the connection to rank {} broke", route.first);
    }
  } catch (...) {
    patience_.abort();
    throw;
  }
}

void TcpLinks::send(int peer, std::string bytes, Lane lane) { socket_to({peer, lane}).send(std::move(bytes)); }

void TcpLinks::send_borrowed(int peer, std::span<const std::byte> bytes) {
  last_borrower_ = peer;
  socket_to({peer, Lane::collective}).send_borrowed({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, loan_);
}

void TcpLinks::lending(const std::function<void()>& body) {
  const auto is_lent = [this] { return loan_.use_count() > 1; };
  try {
    body();
    for (const auto since = Clock::now(); is_lent();) {
      check_while_waiting(since, last_borrower_);
      sort_arrivals();
      Clock::now() - since < eager_time ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
    }
  } catch (...) {
    // The caller may free the buffer that unsent chunks point into.
    patience_.abort();
    for (auto& [route, connection] : outgoing_) connection.socket.flush_on_close(0ms);
    outgoing_.clear();
    while (is_lent()) std::this_thread::sleep_for(100us);
    throw;
  }
  [[maybe_unused]] const auto after_release = std::shared_ptr(loan_);  // Orders ZeroMQ's reads before our next writes.
}

wire::Received TcpLinks::receive(int peer, Lane lane) {
  auto& queue = arrived_[{peer, lane}];
  for (const auto since = Clock::now(); queue.empty();) {
    sort_arrivals();
    if (!queue.empty()) break;
    check_while_waiting(since, peer);
    Clock::now() - since < eager_time ? listener_.wait_eagerly(0ms) : listener_.wait(Patience::check_interval);
  }
  wire::Received message = std::move(queue.front());
  queue.pop_front();
  return message;
}

wire::Received TcpLinks::receive_exactly(int peer, size_t bytes, Lane lane) {
  wire::Received message = receive(peer, lane);
  if (message.bytes().size() != bytes) throw CollectiveError("rank {} is out of step", peer);
  return message;
}

void TcpLinks::receive_into(int peer, Bytes destination, Lane lane) {
  for (size_t offset = 0; offset < destination.size(); offset += chunk_bytes) {
    const Bytes chunk = piece_of(destination, offset, chunk_bytes);
    std::memcpy(chunk.data(), receive_exactly(peer, chunk.size(), lane).bytes().data(), chunk.size());
  }
}

}  // namespace raylite::collectives
