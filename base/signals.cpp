#include "base/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace raylite {
namespace {

std::atomic<int> queue_writer = -1;

void enqueue(int signal) {
  const int interrupted_errno = errno;
  const auto byte = static_cast<unsigned char>(signal);
  [[maybe_unused]] const ssize_t written = write(queue_writer, &byte, 1);
  errno = interrupted_errno;
}

}  // namespace

SignalQueue::SignalQueue(std::initializer_list<int> signals, Reads reads) : signals_(signals) {
  fcntl(queue_.reader.get(), F_SETFL, O_NONBLOCK);
  fcntl(queue_.writer.get(), F_SETFL, O_NONBLOCK);
  queue_writer = queue_.writer.get();
  struct sigaction action{};
  action.sa_handler = enqueue;
  action.sa_flags = reads == Reads::go_on ? SA_RESTART : 0;
  for (const int signal : signals_) sigaction(signal, &action, nullptr);
}

SignalQueue::~SignalQueue() {
  for (const int signal : signals_) std::signal(signal, SIG_DFL);
}

std::optional<int> SignalQueue::try_take() {
  unsigned char signal = 0;
  return read(fd(), &signal, 1) == 1 ? std::optional<int>(signal) : std::nullopt;
}

int SignalQueue::take() {
  for (;; is_readable(fd(), -1)) {
    if (const auto signal = try_take()) return *signal;
  }
}

}  // namespace raylite
