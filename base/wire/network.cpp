#include "base/wire/network.hpp"

#include <fcntl.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>

#include <zmq_addon.hpp>

#include "base/bytes.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"

namespace raylite::wire {
namespace {

constexpr std::string_view tcp = "tcp://";
constexpr int max_sockets = 16384;
/// ZAP's status for a failure of the server's own.
constexpr uint32_t full_status = 500;

/// Each connection takes two, and the usual soft limit is 1,024.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// The last quarter of the descriptors is kept for files, pipes and saying no.
bool has_room_for_a_connection() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const Descriptor lowest_free(open("/", O_PATH | O_CLOEXEC));
  return lowest_free.get() >= 0 && static_cast<rlim_t>(lowest_free.get()) < limit.rlim_cur / 4 * 3;
}

zmq::socket_t new_socket(zmq::context_t& context, zmq::socket_type type, size_t max_message_bytes) {
  constexpr int64_t encryption_overhead = 512;  // The handshake must fit too.
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(max_message_bytes) + encryption_overhead);
  // At its high-water mark a listener would drop messages silently, so senders limit what they have in flight.
  socket.set(zmq::sockopt::sndhwm, 0);
  // The kernel answers these even for a suspended process, so only a lost machine fails them.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 5);
  return socket;
}

void set_key(zmq::socket_t& socket, int option, const std::array<unsigned char, 32>& key) {
  if (zmq_setsockopt(socket.handle(), option, key.data(), key.size()) != 0) throw zmq::error_t();
}

/// Answers ZAP requests (ZeroMQ RFC 27). Without this, CURVE accepts a client with any key.
void admit_only(const ClusterKey::Pair& client, zmq::socket_t requests) {
  constexpr size_t version = 0, request_id = 1, domain = 2, mechanism = 5;
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
  for (;;) {
    try {
      zmq::multipart_t request(requests);
      const bool is_plain = request[mechanism].to_string_view() == "PLAIN";
      const std::string_view expected = is_plain ? request[domain].to_string_view() : bytes_of(client.public_key);
      const std::string_view shown = request.back().to_string_view();  // The password, or the client's key.
      const bool known =
          shown.size() == expected.size() && sodium_memcmp(shown.data(), expected.data(), shown.size()) == 0;
      zmq::multipart_t reply;
      reply.add(std::move(request[version]));
      reply.add(std::move(request[request_id]));
      reply.addstr(!known ? "400" : has_room_for_a_connection() ? "200" : std::to_string(full_status));
      for (const char* field : {"", "", ""}) reply.addstr(field);
      reply.send(requests);
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) return;  // The context is closing.
    }
  }
}

}  // namespace

std::optional<std::string> WatchedConnection::failure() {
  while (const auto event = events.try_receive()) {
    // A monitor's first frame, which sits where a listener's sender would, holds the event's number and its value.
    std::string_view fields = event->sender();
    const auto kind = take_front<uint16_t>(fields);
    if (kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      ++times_accepted;
    } else if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH && take_front<uint32_t>(fields) == full_status) {
      return "it is at its limit of connections; raise its `ulimit -Hn`";
    } else if (times_accepted > 0) {
      return "the connection was closed";
    } else if (kind == ZMQ_EVENT_CONNECT_RETRIED) {
      return "nothing is listening there";
    } else {
      return "it refused the token, or is not a raylite process";
    }
  }
  return std::nullopt;
}

Network::Network(const ClusterKey& key, Interface interface)
    : key_(key), interface_(std::move(interface)), context_(std::make_unique<zmq::context_t>(1, max_sockets)) {
  allow_many_descriptors();
  zmq::socket_t requests(*context_, zmq::socket_type::rep);
  requests.set(zmq::sockopt::linger, 0);
  requests.bind("inproc://zeromq.zap.01");
  gatekeeper_ = std::thread(admit_only, key_.client, std::move(requests));
}

Network::~Network() {
  context_->shutdown();
  gatekeeper_.join();
}

Socket Network::listen(const Interface& interface, size_t max_message_bytes) {
  auto socket = new_socket(*context_, zmq::socket_type::router, max_message_bytes);
  socket.set(zmq::sockopt::curve_server, true);
  set_key(socket, ZMQ_CURVE_SECRETKEY, key_.server.secret_key);
  socket.set(zmq::sockopt::zap_domain, "raylite");
  return bind(std::move(socket), interface, max_message_bytes);
}

Socket Network::listen_in_clear(size_t max_message_bytes, const std::string& password) {
  auto socket = new_socket(*context_, zmq::socket_type::router, max_message_bytes);
  socket.set(zmq::sockopt::plain_server, true);
  socket.set(zmq::sockopt::zap_domain, password);  // The domain goes only to the gatekeeper.
  return bind(std::move(socket), interface_, max_message_bytes);
}

Socket Network::bind(zmq::socket_t socket, const Interface& interface, size_t max_message_bytes) {
  socket.set(zmq::sockopt::router_mandatory, true);
  socket.set(zmq::sockopt::backlog, SOMAXCONN);
  socket.set(zmq::sockopt::handshake_ivl, 10'000);  // In milliseconds: how long a stranger can hold a connection.
  const auto [first, last] = interface.ports;
  for (int port = first; port <= last; ++port) {
    if (zmq_bind(socket.handle(), fmt::format("{}{}:{}", tcp, interface.host, port).c_str()) == 0) {
      std::string address = socket.get(zmq::sockopt::last_endpoint).substr(tcp.size());
      return {std::move(socket), std::move(address), max_message_bytes};
    }
    if (errno != EADDRINUSE) throw_errno("cannot listen on {}:{}", interface.host, port);
  }
  if (first == last) throw PortsInUse("port {} on {} is in use", first, interface.host);
  throw PortsInUse("all ports from {} to {} on {} are in use", first, last, interface.host);
}

zmq::socket_t Network::new_client(size_t max_message_bytes, const std::string& password) {
  auto socket = new_socket(*context_, zmq::socket_type::dealer, max_message_bytes);
  if (!password.empty()) {
    socket.set(zmq::sockopt::plain_username, "raylite");
    socket.set(zmq::sockopt::plain_password, password);
    return socket;
  }
  set_key(socket, ZMQ_CURVE_SERVERKEY, key_.server.public_key);
  set_key(socket, ZMQ_CURVE_PUBLICKEY, key_.client.public_key);
  set_key(socket, ZMQ_CURVE_SECRETKEY, key_.client.secret_key);
  return socket;
}

Socket Network::connect(const std::string& address, size_t max_message_bytes) {
  auto socket = new_client(max_message_bytes);
  socket.connect(fmt::format("{}{}", tcp, address));
  return {std::move(socket), address, max_message_bytes};
}

WatchedConnection Network::connect_watched(const std::string& address, size_t max_message_bytes,
                                           const std::string& password) {
  auto socket = new_client(max_message_bytes, password);
  const std::string monitor = "inproc://monitor-" + random_hex(8);
  constexpr int watched = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_CONNECT_RETRIED |
                          ZMQ_EVENT_DISCONNECTED;
  if (zmq_socket_monitor(socket.handle(), monitor.c_str(), watched) != 0) throw zmq::error_t();
  auto events = new_socket(*context_, zmq::socket_type::pair, max_message_bytes);
  events.set(zmq::sockopt::rcvhwm, 0);
  events.connect(monitor);
  socket.connect(fmt::format("{}{}", tcp, address));
  return {{std::move(events), monitor, max_message_bytes}, {std::move(socket), address, max_message_bytes}};
}

}  // namespace raylite::wire
