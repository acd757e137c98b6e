#pragma once

#include "base/device/gpu_module.hpp"
#include "base/environment.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

inline bool gpu_is_simulated() { return environment_variable("SIMULATED_GPUS").has_value(); }

inline const std::string& why_no_gpu() {
  static const std::string reason = []() -> std::string {
    try {
      gpu_device();
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }();
  return reason;
}

#define NEEDS_GPU() SKIP_UNLESS(why_no_gpu().empty(), why_no_gpu())

}  // namespace raylite::test
