#include "scheduler/agent/log_service.hpp"

#include "base/log.hpp"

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

void LogService::append(const std::string& job, std::string_view lines) {
  try {
    logs_.append(job, lines);
    waiting_.remove_if([&](const auto& entry) {
      const auto& [reader, request] = entry;
      if (request.job == job) listener_.send_to(reader, encode({0, logs_.read(job, request.offset)}));
      return request.job == job;
    });
  } catch (const std::exception& error) {
    log::error("output of {} was lost: {}", job, error.what());  // A full disk must not take the node down.
  }
}

std::optional<LogLines> LogService::read(const wire::Peer& reader, const ReadLog& request) {
  LogLines read = logs_.read(request.job, request.offset);
  if (!read.lines.empty() || !request.wait) return read;
  waiting_.emplace_back(reader, request);
  return std::nullopt;
}

void LogService::release_readers() {
  for (const auto& [reader, request] : std::exchange(waiting_, {})) {
    listener_.send_to(reader, encode({0, LogLines{{}, request.offset}}));
  }
}

}  // namespace raylite::scheduler
