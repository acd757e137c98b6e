#include <unistd.h>

#include <csignal>
#include <iostream>

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/files.hpp"
#include "cli/repl/line_editor.hpp"
#include "cli/repl/natives.hpp"

namespace raylite::cli {
namespace {

using ReadLine = std::function<std::optional<std::string>(bool continues)>;

/// Evaluates statements as they are completed, and prints their values. False if any failed.
bool evaluate_lines(LuaState& lua, const ReadLine& read_line, SignalQueue& signals) {
  bool all_succeeded = true;
  std::string code;
  for (;;) {
    const auto line = read_line(!code.empty());
    if (signals.try_take()) {
      print_line("");
      code.clear();
      if (!line) continue;
    }
    if (!line && code.empty()) return all_succeeded;
    code += line.value_or("");
    const auto [is_unfinished, error] = lua.call<std::pair<bool, std::string>>("evaluate", code);
    std::fflush(stdout);
    if (is_unfinished && line) continue;
    code.clear();
    if (!error.empty()) log::error("{}", error);
    all_succeeded = all_succeeded && error.empty();
    if (!line) return all_succeeded;
  }
}

void converse(LuaState& lua, SignalQueue& signals) {
  const auto home = scheduler::Home::from_environment();
  home.create();
  LineEditor editor(home.folder() / "repl_history",
                    [&](const std::string& line) { return lua.call<LineEditor::Completions>("complete", line); });
  print_line("This is Lua 5.4, joined to the cluster. help() lists what it can do, and Ctrl-D leaves.");
  evaluate_lines(lua, [&](bool continues) { return editor.read(continues ? "... " : "> "); }, signals);
  print_line("");
}

}  // namespace

int repl(const Common& common, const std::string& script) {
  const AnyCluster any(common.cluster);
  const actors::Cluster cluster(any.access(), "repl");
  SignalQueue signals({SIGINT}, SignalQueue::Reads::fail);
  bool was_interrupted = false;
  const auto is_interrupted = [&] { return signals.try_take() && (was_interrupted = true); };
  LuaState lua(is_interrupted);
  define_natives(lua, signals.fd(), is_interrupted);
  lua.run_prelude(cli_files().at("prelude.lua"));

  if (script.empty() && isatty(STDIN_FILENO) != 0) {
    converse(lua, signals);
    return 0;
  }
  bool succeeded = false;
  if (script.empty()) {
    const auto read_line = [&](bool) -> std::optional<std::string> {
      std::string line;
      if (!was_interrupted && std::getline(std::cin, line)) return line + "\n";
      is_interrupted();
      return std::nullopt;
    };
    succeeded = evaluate_lines(lua, read_line, signals);
  } else {
    const auto error = lua.call<std::string>("run_file", script);
    succeeded = error.empty();
    if (!succeeded) log::error("{}", error);
  }
  if (was_interrupted) return exit_status_for_signal(SIGINT);
  return succeeded ? 0 : exit_failed;
}

}  // namespace raylite::cli
