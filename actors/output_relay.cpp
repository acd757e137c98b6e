#include "actors/output_relay.hpp"

#include "base/log.hpp"

namespace raylite::actors {

OutputRelay::OutputRelay(wire::Network& network, const std::string& head_address, const std::string& job)
    : follower_(network, head_address, job,
                [](scheduler::Stream, std::string_view line) { log::write(std::string(line)); }),
      thread_([this] {
        try {
          follower_.follow(give_up_.fd());
        } catch (const Error& error) {
          log::warning("workers' output is no longer shown: {}", error.what());
        }
        has_ended_.wake();
      }) {}

OutputRelay::~OutputRelay() {
  constexpr int patience_ms = 5000;
  is_readable(has_ended_.fd(), patience_ms);
  give_up_.wake();
  thread_.join();
}

}  // namespace raylite::actors
