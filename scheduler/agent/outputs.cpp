#include "scheduler/agent/outputs.hpp"

#include <sys/epoll.h>

#include <vector>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace raylite::scheduler {
namespace {

/// A longer line is passed on in pieces.
constexpr size_t max_line_bytes = 1 << 16;

}  // namespace

Outputs::Outputs() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw_errno("cannot watch for output");
}

Descriptor Outputs::open(std::string prefix, Sink sink) {
  Pipe pipe;
  const int fd = pipe.reader.get();
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) throw_errno("cannot watch for output");
  sources_.emplace(fd, Source{std::move(pipe.reader), std::move(prefix), std::move(sink)});
  return std::move(pipe.writer);
}

bool Outputs::read_ready() {
  std::vector<epoll_event> events(sources_.size() + 1);
  const int count = epoll_wait(epoll_.get(), events.data(), static_cast<int>(events.size()), 0);
  for (int index = 0; index < count; ++index) read(events[index].data.fd);
  return count > 0;
}

void Outputs::read(int fd) {
  Source& source = sources_.at(fd);
  const std::string fresh = read_some(fd);
  std::string& text = source.unfinished_line.append(fresh);
  std::string lines;
  const auto add = [&](std::string_view line) { lines.append(source.prefix).append(line).append("\n"); };
  take_lines(text, add);
  if (text.size() > (fresh.empty() ? 0 : max_line_bytes)) add(std::exchange(text, {}));
  if (!lines.empty()) source.sink(std::move(lines));
  if (fresh.empty()) {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
    sources_.erase(fd);
  }
}

}  // namespace raylite::scheduler
