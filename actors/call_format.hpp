#pragma once

#include <cstdint>
#include <string>

/// A call is a CallHeader, then the msgpack array [method, [arguments]]. A large one may instead be a
/// CallHeader and then the SharedLocation of all that. A reply is a ReplyHeader, then its content.
namespace raylite::actors {

inline constexpr size_t max_call_bytes = size_t{1} << 30;

struct CallHeader {
  uint64_t target = 0;  ///< A port may pass to another worker, which must not run its predecessor's calls.
  uint64_t call = 0;
  uint64_t shared_bytes = 0;  ///< Its size, if it is in shared memory.
};

inline uint64_t target_of(const std::string& actor_id, int restarts) {
  return std::stoull(actor_id, nullptr, 16) + restarts;
}

enum class ReplyKind : uint64_t { returned, threw, streamed };

struct ReplyHeader {
  uint64_t call = 0;
  ReplyKind kind = ReplyKind::returned;
};

}  // namespace raylite::actors
