#include "base/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/device/buffer.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

namespace raylite {
namespace {

flock exclusive_lock() {
  flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

bool is_readable(int fd, int timeout_ms) {
  pollfd readable{fd, POLLIN, 0};
  return poll(&readable, 1, timeout_ms) > 0;
}

File::File(fs::path path, int open_flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), open_flags | O_CLOEXEC, mode)) {
  if (!descriptor_) throw_errno("cannot open {}", path_.string());
}

std::string File::read_at(size_t offset, size_t limit) const {
  std::string bytes(limit, '\0');
  size_t filled = 0;
  while (filled < limit) {
    const ssize_t count = pread(fd(), &bytes[filled], limit - filled, static_cast<off_t>(offset + filled));
    if (count < 0) throw_errno("cannot read {}", path_.string());
    if (count == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd(), bytes.data(), bytes.size());
    if (count < 0) throw_errno("cannot write {}", path_.string());
    bytes.remove_prefix(count);
  }
}

size_t File::size() const {
  struct stat status{};
  if (fstat(fd(), &status) != 0) throw_errno("cannot inspect {}", path_.string());
  return status.st_size;
}

PendingFile::PendingFile(fs::path destination, mode_t mode)
    : destination_(std::move(destination)),
      draft_(fmt::format("{}.{}.partial", destination_.string(), random_hex(4)), O_WRONLY | O_CREAT | O_EXCL, mode) {}

PendingFile::~PendingFile() { unlink(draft_.path().c_str()); }

void PendingFile::take(const fs::path& file) {
  struct stat wanted{};
  const bool inherits_acl =
      fgetxattr(draft_.fd(), "system.posix_acl_access", nullptr, 0) > 0;  // A moved file does not.
  if (!inherits_acl && fstat(draft_.fd(), &wanted) == 0 && chmod(file.c_str(), wanted.st_mode) == 0 &&
      chown(file.c_str(), wanted.st_uid, wanted.st_gid) == 0 && rename(file.c_str(), draft_.path().c_str()) == 0) {
    draft_ = File(draft_.path(), O_RDONLY);
    return;
  }
  write(Buffer::view_of(file).text());
  unlink(file.c_str());
}

void PendingFile::commit() {
  if (fsync(draft_.fd()) != 0 || rename(draft_.path().c_str(), destination_.c_str()) != 0) {
    throw_errno("cannot write {}", destination_.string());
  }
  fsync(File(fs::absolute(destination_).parent_path(), O_RDONLY).fd());
}

FileLock FileLock::acquire(const fs::path& path) {
  File file(path, O_RDWR | O_CREAT);
  flock lock = exclusive_lock();
  if (fcntl(file.fd(), F_OFD_SETLKW, &lock) != 0) throw_errno("cannot lock {}", path.string());
  return FileLock(std::move(file));
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path) {
  File file(path, O_RDWR | O_CREAT);
  flock lock = exclusive_lock();
  if (fcntl(file.fd(), F_OFD_SETLK, &lock) == 0) return FileLock(std::move(file));
  if (errno != EAGAIN) throw_errno("cannot lock {}", path.string());
  return std::nullopt;
}

bool FileLock::is_held(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  flock lock = exclusive_lock();
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::string read_file(const fs::path& path, size_t max_bytes) {
  const File file(path, O_RDONLY);
  std::string bytes;
  bytes.reserve(std::min(file.size(), max_bytes));
  std::array<char, 1 << 16> block{};
  while (const ssize_t count = read(file.fd(), block.data(), block.size())) {
    if (count < 0) throw_errno("cannot read {}", path.string());
    bytes.append(block.data(), count);
    if (bytes.size() > max_bytes) throw Error("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  PendingFile file(path, mode);
  file.write(bytes);
  file.commit();
}

void move_file(const fs::path& from, const fs::path& to) {
  PendingFile file(to);
  file.take(from);
  file.commit();
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error("cannot create the folder {}: {}", path.string(), error.message());
}

fs::path make_temporary_folder() {
  std::string path = fs::absolute(fs::temp_directory_path()) / "raylite-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw_errno("cannot create {}", path);
  return path;
}

}  // namespace raylite
