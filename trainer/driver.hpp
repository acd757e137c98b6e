#pragma once

#include <string>

#include "base/wire/fields.hpp"

namespace raylite {
class Runtime;
}

namespace raylite::trainer {

/// What `raylite submit` hands to a training job's driver.
struct Submission {
  std::string job_toml;
  std::string out;
  double wait_seconds = 0;
  RAYLITE_FIELDS(job_toml, out, wait_seconds)
};

/// Runs the submission that the runtime was started with, printing its events as JSON. Returns the exit status.
int drive(Runtime& runtime);

}  // namespace raylite::trainer
