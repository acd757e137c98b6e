#pragma once

#include <optional>
#include <string>
#include <vector>

namespace raylite::cli {

struct Host {
  std::string name;          ///< As ssh takes it.
  std::optional<int> slots;  ///< GPUs or, where there are none, cores.
  bool operator==(const Host&) const = default;
};

/// From "a,b:4", from Horovod's lines of "b slots=4", or from a TF_CONFIG. Mistakes are UsageErrors.
std::vector<Host> parse_hosts(std::string_view text);

}  // namespace raylite::cli
