// raylite-node: the head or a node's agent, which `raylite start` runs; or a worker for one of the REPL's classes.

#include <unistd.h>

#include <csignal>

#include "actors/runtime.hpp"
#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/wire/codec.hpp"
#include "scheduler/agent/agent.hpp"
#include "scheduler/head/server.hpp"

namespace {

/// Tells whoever started this process how it went. Nothing is written there afterwards.
void answer(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace raylite;
  if (environment_variable(scheduler::Assignment::marker_variable)) const Runtime worker(argc, argv);
  if (argc != 2 || isatty(STDIN_FILENO) != 0) {
    log::error("raylite-node is not run by hand; use `raylite start`");
    return exit_bad_usage;
  }
  log::show_timestamps();
  try {
    const auto config = wire::decode<scheduler::NodeConfig>(read_all(STDIN_FILENO));
    const auto run = config.role == scheduler::Role::head ? scheduler::run_head : scheduler::run_agent;
    run(config, [] { answer(scheduler::NodeConfig::ready); });
    return 0;
  } catch (const std::exception& error) {
    answer(error.what());
    return exit_status_for(error);
  }
}
