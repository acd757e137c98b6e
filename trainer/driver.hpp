#pragma once

#include <cstdint>
#include <string>

#include "base/wire/fields.hpp"

namespace raylite {
class Runtime;
}

namespace raylite::trainer {

/// What `raylite submit` hands to a training job's driver.
struct Submission {
  enum class Mode : uint8_t { fresh, resume, evaluate };

  std::string job_toml;
  std::string out;
  double wait_seconds = 0;
  Mode mode = Mode::fresh;
  bool traces = false;
  RAYLITE_FIELDS(job_toml, out, wait_seconds, mode, traces)
};

/// How often in a row a job starts again from a checkpoint, because its driver or all its workers died.
inline constexpr int max_job_restarts = 3;

/// Runs the submission that the runtime was started with, printing its events as JSON. Returns the exit status.
int drive(Runtime& runtime);

}  // namespace raylite::trainer
