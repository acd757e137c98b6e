#pragma once

#include "actors/runtime.hpp"
#include "scheduler/client/local_node.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

/// Makes the test the driver of a job on a node of its own.
struct WithRuntime {
  static std::vector<Process> start(const fs::path& home) {
    return start_node(scheduler::Home(home), {.token = std::string(32, 't'),
                                              .head_port = 0,
                                              .cpus = 8,
                                              .gpus = 0,
                                              .custom_resources = {{"licence", 1}},
                                              .ends_with_caller = true});
  }

  WithRuntime() = default;
  WithRuntime(const WithRuntime&) = delete;
  WithRuntime& operator=(const WithRuntime&) = delete;
  ~WithRuntime() {
    runtime.reset();
    scheduler::end_all(node);
  }

  TemporaryFolder folder;
  Variable home{"RAYLITE_HOME", folder.path()};
  std::vector<Process> node = start(folder.path());
  std::array<char*, 2> argv{const_cast<char*>("tests"), nullptr};
  std::optional<Runtime> runtime{std::in_place, 1, argv.data()};
};

}  // namespace raylite::test
