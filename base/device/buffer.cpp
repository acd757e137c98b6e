#include "base/device/buffer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/files.hpp"

namespace raylite {
namespace {

struct Shareable {
  Descriptor file;
  BufferHandle handle;
  size_t bytes;
};

std::mutex shareables_mutex;
std::map<const std::byte*, Shareable, std::greater<>> shareables;

uint64_t inode_of(int fd) {
  struct stat status{};
  fstat(fd, &status);
  return status.st_ino;
}

}  // namespace

Buffer::Buffer(size_t bytes, int protection, int flags, int fd) : size_(bytes) {
  const size_t mapped_bytes = std::max<size_t>(bytes, 1);
  void* memory = mmap(nullptr, mapped_bytes, protection, flags, fd, 0);
  if (memory == MAP_FAILED) throw_errno("cannot {} {} MB", fd < 0 ? "allocate" : "map", bytes / 1'000'000);
  madvise(memory, mapped_bytes, MADV_HUGEPAGE);  // Fewer page faults and TLB misses, where the kernel allows it.
  memory_ = {static_cast<std::byte*>(memory), Release{mapped_bytes}};
}

Buffer::Buffer(size_t bytes) : Buffer(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1) {}

Buffer Buffer::shareable(size_t bytes) {
  Descriptor file(memfd_create("raylite", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) throw_errno("cannot create shared memory");
  Buffer buffer(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get());
  const BufferHandle handle{getpid(), file.get(), inode_of(file.get())};
  const std::lock_guard lock(shareables_mutex);
  shareables.emplace(buffer.data(), Shareable{std::move(file), handle, bytes});
  return buffer;
}

Buffer Buffer::view_of(const BufferHandle& handle) {
  const File file(fmt::format("/proc/{}/fd/{}", handle.pid, handle.fd), O_RDONLY);
  if (inode_of(file.fd()) != handle.inode) throw Error("process {} has freed the buffer that it shared", handle.pid);
  return {file.size(), PROT_READ, MAP_SHARED, file.fd()};
}

Buffer Buffer::view_of(const fs::path& path) {
  const File file(path, O_RDONLY);
  return {file.size(), PROT_READ, MAP_PRIVATE, file.fd()};  // Some FUSE mounts refuse a shared mapping.
}

std::span<const std::byte> ViewCache::at(const SharedLocation& location) {
  auto view = std::ranges::find(views_, location.buffer, [](const auto& entry) { return entry.first; });
  if (view == views_.end()) view = views_.emplace(view, location.buffer, Buffer::view_of(location.buffer));
  return view->second.as<const std::byte>().subspan(std::min<size_t>(location.offset, view->second.size()));
}

void ViewCache::trim(size_t most) {
  if (views_.size() > most) views_.clear();
}

void Buffer::Release::operator()(std::byte* memory) const {
  const std::lock_guard lock(shareables_mutex);
  shareables.erase(memory);
  munmap(memory, mapped_bytes);
}

std::optional<SharedLocation> locate_shareable(const std::byte* address) {
  const std::lock_guard lock(shareables_mutex);
  const auto nearest_below = shareables.lower_bound(address);
  if (nearest_below == shareables.end()) return std::nullopt;
  const auto offset = static_cast<uint64_t>(address - nearest_below->first);
  if (offset >= nearest_below->second.bytes) return std::nullopt;
  return SharedLocation{nearest_below->second.handle, offset};
}

}  // namespace raylite
