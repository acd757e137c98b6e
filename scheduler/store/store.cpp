#include "scheduler/store/store.hpp"

#include <algorithm>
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

  const std::string key =
      fmt::format("{} {} {} {}", wire::host_of(blob.origin), blob.path, blob.size, blob.modified_ns);
  const std::string name = fingerprint(key);
  fs::path copy = (folder_ / name).concat(copy_extension);
  make_folder(folder_);
  // Locks are shared between blobs so that their number stays bounded.
  const auto lock = FileLock::acquire(folder_ / (name.substr(0, 1) + ".lock"));
  if (!fs::exists(copy)) {
    make_room(blob.size);
    download(blob, copy);
  }
  fs::last_write_time(copy, fs::file_time_type::clock::now());
  return copy;
}

void Store::download(const Blob& blob, const fs::path& copy) const {
  scheduler::Channel origin(network_, blob.origin, "the node that holds " + blob.path);
  PendingFile file(copy, private_program);
  for (uint64_t offset = 0; offset < blob.size;) {
    const auto chunk = origin.ask<scheduler::BlobChunk>(scheduler::ReadBlob{blob, offset});
    file.write(chunk.bytes);
    offset += chunk.bytes.size();
  }
  file.commit();
}

void Store::make_room(uint64_t bytes) const {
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
