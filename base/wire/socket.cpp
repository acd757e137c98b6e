#include "base/wire/socket.hpp"

#include <zmq.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/waker.hpp"

namespace raylite::wire {
namespace {

constexpr size_t worth_not_copying = 4096;

using Owner = std::shared_ptr<const void>;

zmq::message_t to_frame(std::string_view bytes, Owner owner) {
  if (bytes.size() < worth_not_copying) return {bytes.data(), bytes.size()};
  const auto release = [](void*, void* share) { delete static_cast<Owner*>(share); };
  return {const_cast<char*>(bytes.data()), bytes.size(), release, new Owner(std::move(owner))};
}

zmq::message_t to_frame(std::string bytes) {
  if (bytes.size() < worth_not_copying) return {bytes.data(), bytes.size()};
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return to_frame(*owner, owner);
}

// These two use the C API because cppzmq throws when a signal interrupts a call.

bool send_frame(zmq::socket_t& socket, zmq::message_t frame, int flags) {
  while (zmq_msg_send(frame.handle(), socket.handle(), flags | ZMQ_DONTWAIT) < 0) {
    if (errno == EAGAIN || errno == EHOSTUNREACH) return false;
    if (errno != EINTR) throw zmq::error_t();
  }
  return true;
}

bool receive_frame(zmq::socket_t& socket, zmq::message_t& frame) {
  while (zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT) < 0) {
    if (errno == EAGAIN) return false;
    if (errno != EINTR) throw zmq::error_t();
  }
  return true;
}

}  // namespace

Received::Received(Peer sender, zmq::message_t&& frame)
    : sender_(std::move(sender)), frame_(std::make_shared<zmq::message_t>(std::move(frame))) {}

std::string_view Received::bytes() const { return frame_->to_string_view(); }

Socket::Socket(zmq::socket_t&& socket, std::string address, size_t max_message_bytes)
    : socket_(std::make_unique<zmq::socket_t>(std::move(socket))),
      address_(std::move(address)),
      max_message_bytes_(max_message_bytes) {}

Socket::Socket(Socket&&) noexcept = default;
Socket& Socket::operator=(Socket&&) noexcept = default;
Socket::~Socket() {
  if (socket_) zmq_socket_monitor(socket_->handle(), nullptr, 0);  // It may linger on after its monitor's reader.
}

void Socket::check_size(std::string_view bytes) const {
  // The receiver would drop the connection without a word.
  if (bytes.size() > max_message_bytes_) {
    throw Error("a message of {} bytes is over the limit of {}", bytes.size(), max_message_bytes_);
  }
}

void Socket::send(std::string bytes) {
  check_size(bytes);
  send_frame(*socket_, to_frame(std::move(bytes)), 0);
}

void Socket::send_borrowed(std::string_view bytes, std::shared_ptr<const void> loan) {
  check_size(bytes);
  send_frame(*socket_, to_frame(bytes, std::move(loan)), 0);
}

bool Socket::send_to(const Peer& peer, std::string bytes) {
  check_size(bytes);
  return send_frame(*socket_, to_frame(peer), ZMQ_SNDMORE) && send_frame(*socket_, to_frame(std::move(bytes)), 0);
}

std::optional<Received> Socket::try_receive() {
  zmq::message_t frame;
  if (!receive_frame(*socket_, frame)) return std::nullopt;
  Peer sender = frame.more() ? frame.to_string() : Peer();
  while (frame.more()) receive_frame(*socket_, frame);
  return Received(std::move(sender), std::move(frame));
}

void Socket::wait(Millis timeout) const { is_readable(wakeup_fd(), static_cast<int>(timeout.count())); }

void Socket::wait_eagerly(Millis timeout) const {
  std::array watched{pollfd{wakeup_fd(), POLLIN, 0}};
  poll_eagerly(watched, timeout);
}

int Socket::wakeup_fd() const { return socket_->get(zmq::sockopt::fd); }

void Socket::limit_backlog(int messages) { socket_->set(zmq::sockopt::sndhwm, messages); }

void Socket::flush_on_close(Millis limit) { socket_->set(zmq::sockopt::linger, static_cast<int>(limit.count())); }

Poller& Poller::add(const Socket& socket) {
  sockets_.push_back(socket.socket_->handle());
  return *this;
}

Poller& Poller::add(int fd) {
  fds_.push_back(fd);
  return *this;
}

void Poller::wait(Millis timeout) {
  std::vector<zmq_pollitem_t> items;
  items.reserve(sockets_.size() + fds_.size());
  for (void* socket : sockets_) items.push_back({socket, 0, ZMQ_POLLIN, 0});
  for (const int fd : fds_) items.push_back({nullptr, fd, ZMQ_POLLIN, 0});
  if (zmq_poll(items.data(), static_cast<int>(items.size()), timeout.count()) < 0 && errno != EINTR) {
    throw zmq::error_t();
  }
}

}  // namespace raylite::wire
