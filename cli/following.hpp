#pragma once

#include "base/signals.hpp"
#include "cli/connection.hpp"

namespace raylite::cli {

/// Shows a job's output until it ends, and cancels it on a signal. Returns the command's exit status.
int follow_to_end(Connection& cluster, const std::string& job, bool in_json, SignalQueue& signals);

}  // namespace raylite::cli
