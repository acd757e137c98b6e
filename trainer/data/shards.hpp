#pragma once

#include <functional>
#include <vector>

#include "base/files.hpp"

namespace raylite::data {

/// The files that a path names, in order: itself, those of a glob, or those in a folder that `suit`.
/// `kind`, such as "TFRecord", is for messages.
std::vector<fs::path> find_shards(const fs::path& folder, const std::string& pattern, std::string_view kind,
                                  const std::function<bool(const fs::path&)>& suit);

}  // namespace raylite::data
