#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "base/process.hpp"

namespace raylite {

/// While it lives, the given signals queue up here and do nothing else. A process has one at a time.
class SignalQueue {
 public:
  /// What becomes of a blocking read that a signal interrupts.
  enum class Reads : bool { go_on, fail };

  SignalQueue(std::initializer_list<int> signals, Reads reads = Reads::go_on);
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue();

  std::optional<int> try_take();
  int take();

  /// Readable while a signal is queued.
  int fd() const { return queue_.reader.get(); }

 private:
  std::vector<int> signals_;
  Pipe queue_;
};

}  // namespace raylite
