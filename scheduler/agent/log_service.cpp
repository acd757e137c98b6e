#include "scheduler/agent/log_service.hpp"

#include "base/log.hpp"

#include <algorithm>

namespace raylite::scheduler {

void LogService::route(const std::string& log_address, const std::string& job, std::string lines) {
  if (log_address == listener_.address()) return append(job, lines);
  auto node = other_nodes_.find(log_address);
  if (node == other_nodes_.end()) {
    node = other_nodes_.emplace(log_address, network_.connect(log_address, max_message_bytes)).first;
    node->second.limit_backlog(256);
  }
  node->second.send(encode({0, AppendLog{job, std::move(lines)}}));
}

void LogService::answer(const wire::Peer& peer, Reader& reader) {
  if (!std::exchange(reader.is_waiting, false)) return;
  LogLines read = logs_.read(reader.job, reader.offset);
  reader.offset = read.next_offset;
  listener_.send_to(peer, encode({0, std::move(read)}));
}

void LogService::append(const std::string& job, std::string_view lines) {
  try {
    logs_.append(job, lines);
    for (auto& [peer, reader] : readers_) {
      if (reader.job == job) answer(peer, reader);
    }
  } catch (const std::exception& error) {
    log::error("output of {} was lost: {}", job, error.what());  // A full disk must not take the node down.
  }
}

std::optional<LogLines> LogService::read(const wire::Peer& reader, const ReadLog& request) {
  LogLines read = logs_.read(request.job, request.offset);
  const bool waits = request.wait && read.lines.empty();
  readers_[reader] = {request.job, read.next_offset, waits};
  return waits ? std::nullopt : std::optional(std::move(read));
}

void LogService::release_readers() {
  std::erase_if(readers_, [](const auto& entry) { return !entry.second.is_waiting; });
  for (auto& [peer, reader] : readers_) answer(peer, reader);
}

bool LogService::has_reader_behind() const {
  return std::ranges::any_of(readers_,
                             [&](const auto& entry) { return entry.second.offset < logs_.size(entry.second.job); });
}

}  // namespace raylite::scheduler
