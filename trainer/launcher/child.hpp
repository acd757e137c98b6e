#pragma once

#include <functional>

#include "base/clock.hpp"
#include "base/process.hpp"

namespace raylite::launcher {

/// A user's command. It and all that it starts end with this object, or with this process.
class Child {
 public:
  using LineTaker = std::function<void(std::string_view)>;

  Child(const std::vector<std::string>& command, std::map<std::string, std::string> environment, LineTaker take_line);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Passes on its standard output until then, or until it has ended.
  std::optional<ExitStatus> attend(Clock::time_point until);
  /// Gives it that long to save its work.
  void stop(Millis grace);

 private:
  void pass_on(bool ends);

  LineTaker take_line_;
  std::string unfinished_line_;
  Pipe output_;
  Pipe lifeline_;
  Process process_;
  Process guard_;
};

}  // namespace raylite::launcher
