#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

struct editline;
struct history;

namespace raylite::cli {

/// Reads lines from a terminal, with editing, history and completion.
class LineEditor {
 public:
  /// The word being typed at the end of a line, and the words that it could become.
  using Completions = std::pair<std::string, std::vector<std::string>>;

  LineEditor(fs::path history_file, std::function<Completions(const std::string& line)> complete);

  /// Nothing at the end of input, or when a signal came.
  std::optional<std::string> read(const std::string& prompt);

 private:
  unsigned char complete_word();

  fs::path history_file_;
  std::function<Completions(const std::string&)> complete_;
  std::string prompt_;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
};

}  // namespace raylite::cli
