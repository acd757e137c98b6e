#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace raylite {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Whether there is input on `fd`, or comes to be within the timeout. Never, if it is negative.
bool is_readable(int fd, int timeout_ms = 0);

inline constexpr mode_t ordinary_file = 0666;
inline constexpr mode_t private_file = 0600;

/// An open file whose errors name it.
class File {
 public:
  File(fs::path path, int open_flags, mode_t mode = ordinary_file);

  /// Up to `limit` bytes from `offset`; fewer only at the end of the file.
  std::string read_at(size_t offset, size_t limit) const;
  void write(std::string_view bytes);
  size_t size() const;

  int fd() const { return descriptor_.get(); }
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor descriptor_;
};

/// A file that appears under its name whole or not at all.
class PendingFile {
 public:
  explicit PendingFile(fs::path destination, mode_t mode = ordinary_file);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void write(std::string_view bytes) { draft_.write(bytes); }
  /// Takes that file as its whole content. On one file system nothing is copied.
  void take(const fs::path& file);
  void commit();

 private:
  fs::path destination_;
  File draft_;
};

/// Excludes other processes until it is destroyed or its process ends.
class FileLock {
 public:
  static FileLock acquire(const fs::path& path);
  static std::optional<FileLock> try_acquire(const fs::path& path);
  static bool is_held(const fs::path& path);

 private:
  explicit FileLock(File file) : file_(std::move(file)) {}
  File file_;
};

inline constexpr size_t whole_file = static_cast<size_t>(-1);

/// Reads to the end, so pipes work too. More than `max_bytes` is an error.
std::string read_file(const fs::path& path, size_t max_bytes = whole_file);
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = ordinary_file);
/// As safely, and with the permissions and group that a new file there gets.
void move_file(const fs::path& from, const fs::path& to);

/// Creates a folder and its parents.
void make_folder(const fs::path& path);
/// A new folder under the system's temporary one, open to this user alone.
fs::path make_temporary_folder();

}  // namespace raylite
