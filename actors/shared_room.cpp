#include "actors/shared_room.hpp"

#include <sys/mman.h>

#include <mutex>
#include <vector>

#include "actors/call_format.hpp"

namespace raylite::actors {
namespace {

constexpr size_t max_idle_bytes = 256 << 20;
constexpr size_t max_idle_rooms = 16;

struct Pool {
  std::mutex mutex;
  std::vector<std::unique_ptr<SharedRoom>> idle;
  size_t idle_bytes = 0;
};

/// Never destroyed, since a future that holds a room may be.
Pool& pool() {
  static auto* const instance = new Pool;
  return *instance;
}

void give_back(SharedRoom* returned) {
  std::unique_ptr<SharedRoom> room(returned);
  const std::lock_guard lock(pool().mutex);
  if (pool().idle.size() < max_idle_rooms && pool().idle_bytes + room->used_bytes <= max_idle_bytes) {
    pool().idle_bytes += room->used_bytes;
    pool().idle.push_back(std::move(room));
  } else {
    madvise(room->buffer.data(), room->buffer.size(), MADV_REMOVE);  // The actor's view would keep the pages alive.
  }
}

}  // namespace

std::shared_ptr<SharedRoom> SharedRoom::lease() {
  const std::lock_guard lock(pool().mutex);
  // Only the pages that are written take memory.
  if (pool().idle.empty()) return {new SharedRoom{Buffer::shareable(max_call_bytes)}, give_back};
  std::shared_ptr<SharedRoom> room(pool().idle.back().release(), give_back);
  pool().idle.pop_back();
  pool().idle_bytes -= room->used_bytes;
  return room;
}

}  // namespace raylite::actors
