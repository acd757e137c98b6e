#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/wire/fields.hpp"

namespace raylite::launcher {

/// Where one rank runs.
struct Seat {
  std::string node;
  std::string torch_address;  ///< Two that it can listen on.
  std::string tensorflow_address;
  std::vector<std::string> gpus;
  RAYLITE_FIELDS(node, torch_address, tensorflow_address, gpus)
};

/// torchrun's variables for a rank's place, and TF_CONFIG.
std::map<std::string, std::string> variables_for(const std::vector<Seat>& seats, size_t rank);

}  // namespace raylite::launcher
