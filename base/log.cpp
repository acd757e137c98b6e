#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdio>

#include "base/error.hpp"

void raylite::print_line(std::string_view line) {
  fmt::print("{}\n", line);
  if (std::fflush(stdout) != 0) throw_errno("cannot write to standard output");
}

namespace raylite::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger plain("raylite", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    plain.set_pattern("%v");
    return plain;
  }();
  return instance;
}

}  // namespace

void show_timestamps() { logger().set_pattern("%Y-%m-%d %H:%M:%S.%e %v"); }

void write(const std::string& line) { logger().log(spdlog::level::info, spdlog::string_view_t(line)); }

}  // namespace raylite::log
