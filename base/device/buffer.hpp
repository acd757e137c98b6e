#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/wire/fields.hpp"

namespace raylite {

/// What another process of the same user on this machine needs to map a shareable buffer.
struct BufferHandle {
  int32_t pid = 0;
  int32_t fd = -1;
  uint64_t inode = 0;  ///< Tells this buffer from a later one with the same descriptor.
  RAYLITE_FIELDS(pid, fd, inode)
  bool operator==(const BufferHandle&) const = default;
};

/// Page-aligned host memory, zero at first.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t bytes);

  /// Memory that peers can map. It is a memfd, so it needs no /dev/shm and leaves nothing behind.
  static Buffer shareable(size_t bytes);
  /// A peer's buffer, read-only: no process can change another's memory.
  static Buffer view_of(const BufferHandle& handle);
  static Buffer view_of(const std::filesystem::path& file);

  std::byte* data() const { return memory_.get(); }
  size_t size() const { return size_; }

  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }

 private:
  struct Release {
    size_t mapped_bytes;
    void operator()(std::byte* memory) const;
  };

  Buffer(size_t bytes, int protection, int flags, int fd);

  std::unique_ptr<std::byte, Release> memory_{nullptr, Release{0}};
  size_t size_ = 0;
};

struct SharedLocation {
  BufferHandle buffer;
  uint64_t offset = 0;
};

/// Where `address` lies, if that is inside one of this process's shareable buffers.
std::optional<SharedLocation> locate_shareable(const std::byte* address);

/// Keeps other processes' buffers mapped between uses, which saves faulting their pages in again.
class ViewCache {
 public:
  /// From there to the buffer's end. Valid until `trim`.
  std::span<const std::byte> at(const SharedLocation& location);

  /// A view keeps a freed buffer's memory alive, so their number is bounded.
  void trim(size_t most);

 private:
  std::vector<std::pair<BufferHandle, Buffer>> views_;
};

}  // namespace raylite
