#pragma once

#include <cstdint>
#include <string>

#include "base/files.hpp"
#include "base/wire/fields.hpp"

namespace raylite::store {

/// Names one version of a file on one node, so that any node can get it.
struct Blob {
  static constexpr size_t chunk_bytes = 2 << 20;

  std::string origin;  ///< The address of the agent that can read it.
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  RAYLITE_FIELDS(origin, path, size, modified_ns)

  static Blob of(const fs::path& file, std::string origin);

  /// Whether this machine has it at the same path.
  bool is_here() const;

  /// The part that starts at `offset`, read on its origin.
  std::string read_chunk(uint64_t offset) const;
};

}  // namespace raylite::store
