#include "scheduler/store/store.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/hash.hpp"
#include "scheduler/client/channel.hpp"

namespace raylite::store {
namespace {

constexpr mode_t private_program = 0700;
constexpr std::string_view copy_extension = ".copy";

}  // namespace

fs::path Store::fetch(const Blob& blob) const {
  if (blob.is_here()) return blob.path;
  return derive(blob, "copy", [&](PendingFile& copy) { download(blob, copy); });
}

fs::path Store::derive(const Blob& blob, std::string_view purpose,
                       const std::function<void(PendingFile&)>& make) const {
  const std::string key =
      fmt::format("{} {} {} {} {}", purpose, wire::host_of(blob.origin), blob.path, blob.size, blob.modified_ns);
  fs::path copy = (folder_ / fingerprint(key)).concat(copy_extension);
  const auto lock = lock_for(key);
  if (!fs::exists(copy)) {
    make_room(blob.size);
    PendingFile file(copy, private_program);
    make(file);
    file.commit();
  }
  fs::last_write_time(copy, fs::file_time_type::clock::now());
  return copy;
}

/// Locks are shared between blobs so that their number stays bounded.
FileLock Store::lock_for(std::string_view key) const {
  make_folder(folder_);
  return FileLock::acquire(folder_ / (fingerprint(key).substr(0, 1) + ".lock"));
}

fs::path Store::object_path(const std::string& name) const {
  if (name.starts_with('/') || name.find("..") != std::string::npos) throw Error("'{}' is not an object's name", name);
  return folder_ / "objects" / name;
}

fs::path Store::fetch_object(const std::string& name, const Blob& blob) const {
  if (blob.is_here()) return blob.path;
  fs::path copy = object_path(name);
  const auto lock = lock_for(name);
  if (!fs::exists(copy)) {
    make_folder(copy.parent_path());
    PendingFile file(copy, private_program);
    download(blob, file);
    file.commit();
  }
  return copy;
}

fs::path Store::append_object(const std::string& name, std::string_view bytes) const {
  fs::path path = object_path(name);
  make_folder(path.parent_path());
  File(path, O_WRONLY | O_CREAT | O_APPEND, private_program).write(bytes);
  return path;
}

Blob Store::upload_object(const std::string& origin, const std::string& name, std::string_view bytes) const {
  scheduler::Channel agent(network_, origin, "the head's node");
  for (;; bytes.remove_prefix(Blob::chunk_bytes)) {
    auto written = agent.ask<scheduler::BlobWritten>(
        scheduler::AppendObject{name, std::string(bytes.substr(0, Blob::chunk_bytes))});
    if (bytes.size() <= Blob::chunk_bytes) return std::move(written.blob);
  }
}

void Store::drop(const std::string& name) const {
  std::error_code ignored;  // Another process may be dropping it too.
  fs::remove_all(object_path(name), ignored);
}

void Store::download(const Blob& blob, PendingFile& file) const {
  scheduler::Channel origin(network_, blob.origin, "the node that holds " + blob.path);
  for (uint64_t offset = 0; offset < blob.size;) {
    const auto chunk = origin.ask<scheduler::BlobChunk>(scheduler::ReadBlob{blob, offset});
    file.write(chunk.bytes);
    offset += chunk.bytes.size();
  }
}

void Store::make_room(uint64_t bytes) const {
  // Listing all copies for each of a million small files would take longer than fetching them.
  static std::atomic<uint64_t> unchecked_bytes = UINT64_MAX / 2;
  unchecked_bytes += bytes;
  if (unchecked_bytes < capacity_bytes_ / 100) return;
  unchecked_bytes = 0;
  std::vector<Blob> copies;
  const auto lock = FileLock::acquire(folder_ / "eviction.lock");
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() == copy_extension) bytes += copies.emplace_back(Blob::of(entry, {})).size;
  }
  std::ranges::sort(copies, {}, &Blob::modified_ns);
  for (const Blob& least_recent : copies) {
    if (bytes <= capacity_bytes_) return;
    fs::remove(least_recent.path);
    bytes -= least_recent.size;
  }
}

}  // namespace raylite::store
