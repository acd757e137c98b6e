#include "scheduler/store/blob.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"

namespace raylite::store {
namespace {

int64_t modification_time(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

}  // namespace

Blob Blob::of(const fs::path& file, std::string origin) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) throw_errno("cannot open {}", file.string());
  if (!S_ISREG(status.st_mode)) throw Error("{} is not a file", file.string());
  return {std::move(origin), fs::absolute(file), static_cast<uint64_t>(status.st_size), modification_time(status)};
}

bool Blob::is_here() const {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && std::cmp_equal(status.st_size, size) &&
         modification_time(status) == modified_ns;
}

std::string Blob::read_chunk(uint64_t offset) const {
  std::string bytes = File(path, O_RDONLY).read_at(offset, chunk_bytes);
  if (!is_here()) throw Error("{} has changed since the job began", path);
  return bytes;
}

}  // namespace raylite::store
