#pragma once

#include <functional>
#include <map>

#include "base/files.hpp"

namespace raylite::scheduler {

/// Reads what a node's processes print, and passes it on as whole, prefixed lines.
class Outputs {
 public:
  using Sink = std::function<void(std::string lines)>;

  Outputs();

  /// A new pipe's writing end. The pipe is read until every writer has closed it.
  Descriptor open(std::string prefix, Sink sink);

  /// Reads once from each pipe that has something. False if none had.
  bool read_ready();

  /// Readable while any pipe is.
  int fd() const { return epoll_.get(); }

 private:
  struct Source {
    Descriptor reader;
    std::string prefix;
    Sink sink;
    std::string unfinished_line;
  };

  void read(int fd);

  Descriptor epoll_;
  std::map<int, Source> sources_;
};

}  // namespace raylite::scheduler
