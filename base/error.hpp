#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace raylite {

/// A failure whose message is written for the user and names the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A mistake in a command line or job file.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Calls `function`, whose failure can only come from what the user asked for.
auto as_usage_error(const auto& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

/// Calls `function`, and puts `name` before the message of its failure.
auto blaming(std::string_view name, const auto& function) {
  try {
    return function();
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", name, error.what());
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
}

/// Reports a failed system call as "what was tried: why it failed".
template <class... Args>
[[noreturn]] void throw_errno(fmt::format_string<Args...> format, Args&&... args) {
  const std::error_code code(errno, std::generic_category());
  throw Error("{}: {}", fmt::format(format, std::forward<Args>(args)...), code.message());
}

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_usage = 2;

/// The status that a shell reports for a process ended by `signal`.
constexpr int exit_status_for_signal(int signal) { return 128 + signal; }

inline int exit_status_for(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? exit_bad_usage : exit_failed;
}

}  // namespace raylite
