#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <unistd.h>
#include <cstdio>

#include "base/environment.hpp"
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

void write(const std::string& line) {
  static const bool has_colour = is_terminal(STDERR_FILENO) && !environment_variable("NO_COLOR");
  constexpr int red = 31, yellow = 33;
  const int colour = line.starts_with("error:") ? red : (line.starts_with("warning:") ? yellow : 0);
  const size_t label = line.find(':') + 1;
  const std::string shown = has_colour && colour != 0 ? fmt::format("\033[1;{}m{}\033[0m{}", colour,
                                                                    line.substr(0, label), line.substr(label))
                                                      : line;
  logger().log(spdlog::level::info, spdlog::string_view_t(shown));
}

}  // namespace raylite::log
