#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace raylite {

struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

/// One read's worth of bytes; empty when the other end has closed.
std::string read_some(int fd);
std::string read_all(int fd);

struct Command {
  std::vector<std::string> arguments;              ///< The first is the program, looked up in PATH if it has no slash.
  std::map<std::string, std::string> environment;  ///< Changes to ours.
  std::string input;                               ///< All of standard input.
  std::string folder;                              ///< Where it starts, if that exists.
  int output_fd = 1;
  int error_fd = 2;
  int signal_when_orphaned = 0;  ///< Sent when the thread that started it ends; 0 lets it live on.
};

struct ExitStatus {
  int code = 0;  ///< As a shell reports it.
  std::string description;
};

/// A child in a session of its own, so that a terminal's signals do not reach it and ours reach its descendants.
class Process {
 public:
  explicit Process(const Command& command);

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// Whether it, or anything that it started, still runs.
  bool has_living_group() const;

  /// Once the child has ended, these kill what it left behind and return its status.
  std::optional<ExitStatus> poll();
  ExitStatus wait();

 private:
  void reap(int options);

  pid_t pid_ = 0;
  std::optional<ExitStatus> status_;
};

}  // namespace raylite
