#pragma once

#include <map>

#include "base/files.hpp"

namespace raylite {

std::string read_from_zip(const fs::path& archive, const std::string& member, size_t max_bytes);

/// Without compression. The file appears whole or not at all, and replaces none.
void write_zip(const fs::path& archive, const std::map<std::string, std::string>& members);

}  // namespace raylite
