#pragma once

#include "actors/runtime.hpp"
#include "scheduler/client/local_node.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

/// Makes the test the driver of a job on the cluster that runs in a home.
class Driver {
 public:
  explicit Driver(const fs::path& home) : home_("RAYLITE_HOME", home) {}
  Runtime* operator->() { return &runtime_; }

 private:
  Variable home_;
  std::array<char*, 2> argv_{const_cast<char*>("tests"), nullptr};
  Runtime runtime_{1, argv_.data()};
};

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

  std::vector<Process> node = start(folder.path());
  std::optional<Driver> runtime{std::in_place, folder.path()};
};

}  // namespace raylite::test
