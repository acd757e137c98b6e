#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/wire/fields.hpp"

namespace raylite {
class Runtime;
}

/// `raylite run`: any program on the ranks of a worker group.
namespace raylite::launcher {

struct Request {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  int least_workers = 0;  ///< With 0, one for each free GPU, or else one.
  int most_workers = 0;
  std::optional<int> gpus_per_worker;
  int max_restarts = 3;
  double wait_seconds = 0;
  RAYLITE_FIELDS(command, environment, least_workers, most_workers, gpus_per_worker, max_restarts, wait_seconds)
};

/// The argument that makes a driver this kind.
inline constexpr const char* driver_argument = "run";

/// Runs the request that the runtime was started with, printing its events as JSON. Returns the exit status.
int drive(Runtime& runtime);

}  // namespace raylite::launcher
