#pragma once

#include <functional>

#include "base/wire/network.hpp"
#include "scheduler/store/blob.hpp"

namespace raylite::store {

/// A node's jobs' objects, and its copies of other nodes' files. All of its processes share the folder, so each is
/// fetched once. An object's name is "job/id".
class Store {
 public:
  static constexpr uint64_t default_capacity_bytes = 20'000'000'000;

  Store(wire::Network& network, fs::path folder, uint64_t capacity_bytes = default_capacity_bytes)
      : network_(network), folder_(std::move(folder)), capacity_bytes_(capacity_bytes) {}

  /// Where to read the blob on this machine: in place if it is visible here, or else from a copy.
  fs::path fetch(const Blob& blob) const;
  /// A file that `make` writes from the blob, kept as a copy is.
  fs::path derive(const Blob& blob, std::string_view purpose, const std::function<void(PendingFile&)>& make) const;

  /// As `fetch`, for an object, whose copy stays until it is dropped.
  fs::path fetch_object(const std::string& name, const Blob& blob) const;

  /// Adds to an object that is being written on this node, and returns its file.
  fs::path append_object(const std::string& name, std::string_view bytes) const;
  /// Writes an object to the node whose agent is at `origin`, from a machine that is not one.
  Blob upload_object(const std::string& origin, const std::string& name, std::string_view bytes) const;

  /// Deletes an object, or all of a job's; with no name, all.
  void drop(const std::string& name) const;

 private:
  fs::path object_path(const std::string& name) const;
  FileLock lock_for(std::string_view key) const;
  void download(const Blob& blob, PendingFile& copy) const;
  void make_room(uint64_t bytes) const;

  wire::Network& network_;
  fs::path folder_;
  uint64_t capacity_bytes_;
};

}  // namespace raylite::store
