#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

namespace raylite {

/// A result, on standard output, flushed at once.
void print_line(std::string_view line);

}  // namespace raylite

/// Messages for people, on standard error.
namespace raylite::log {

/// Starts each line with the time, for processes whose output is read later.
void show_timestamps();

void write(const std::string& line);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write("warning: " + fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write("error: " + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace raylite::log
