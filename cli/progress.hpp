#pragma once

#include <functional>
#include <optional>

#include "base/log.hpp"
#include "scheduler/protocol.hpp"
#include "trainer/group/event.hpp"

namespace raylite::cli {

/// Shows a job's log to a person: results on standard output, and the rest on standard error.
class Progress {
 public:
  enum class Style : uint8_t {
    live,        ///< With a bar on a terminal, and plain lines in a pipe.
    json,        ///< Events as they are.
    transcript,  ///< Plain lines, all of them on standard output.
  };

  /// `print` takes the place of standard output.
  explicit Progress(Style style, std::function<void(std::string_view)> print = print_line);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(scheduler::Stream stream, std::string_view line);
  void show_message(const std::string& line);

  /// Its kind; empty before the first.
  const std::string& last_event() const { return last_event_; }
  /// Of the command that failed, under `raylite run`.
  std::optional<int> stated_exit_status() const { return stated_exit_status_; }

 private:
  void show_event(const Event& event);
  void show_step(const Event& event);
  void show_result(std::string_view line);
  void draw(const std::string& bar) const;

  Style style_;
  std::function<void(std::string_view)> print_;
  bool has_bar_;
  std::string bar_;
  std::string last_event_;
  std::optional<int> stated_exit_status_;
  std::optional<Event> start_;
};

}  // namespace raylite::cli
