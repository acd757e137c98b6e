#pragma once

#include "base/wire/network.hpp"
#include "scheduler/store/blob.hpp"

namespace raylite::store {

/// A node's copies of other nodes' files. All of its processes share the folder, so each is fetched once.
class Store {
 public:
  static constexpr uint64_t default_capacity_bytes = 20'000'000'000;

  Store(wire::Network& network, fs::path folder, uint64_t capacity_bytes = default_capacity_bytes)
      : network_(network), folder_(std::move(folder)), capacity_bytes_(capacity_bytes) {}

  /// Where to read the blob on this machine: in place if it is visible here, or else from a copy.
  fs::path fetch(const Blob& blob) const;

 private:
  void download(const Blob& blob, const fs::path& copy) const;
  void make_room(uint64_t bytes) const;

  wire::Network& network_;
  fs::path folder_;
  uint64_t capacity_bytes_;
};

}  // namespace raylite::store
