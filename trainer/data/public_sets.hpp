#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace raylite::data {

struct PublicSet {
  struct File {
    std::string name;
    size_t bytes;
    std::string sha256;
  };

  std::string name;
  std::vector<std::string> mirrors;
  std::vector<File> files;
};

const PublicSet& mnist();
const PublicSet& adult();

/// The set's folder in the cache, after downloading whatever it lacks. Throws Unavailable if that cannot be done.
/// A file that is not the published one is an Error.
fs::path fetch(const PublicSet& set);

}  // namespace raylite::data
