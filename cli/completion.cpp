#include "cli/completion.hpp"

#include <CLI/App.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/connection.hpp"
#include "cli/files.hpp"
#include "trainer/builtin/files.hpp"

namespace raylite::cli {
namespace {

using Words = std::vector<std::string>;

Words job_ids(bool only_running) try {
  Words ids;
  for (const auto& job : Connection(scheduler::ClusterChoice()).status().jobs) {
    if (!only_running || job.state == scheduler::JobState::running) ids.push_back(job.id);
  }
  return ids;
} catch (const Error&) {
  return {};
}

Words job_names() {
  Words names;
  for (const auto& [file, bytes] : builtin_files()) {
    if (file.ends_with(".toml")) names.push_back(fs::path(file).stem());
  }
  return names;
}

Words candidates(const CLI::App& app, const Words& words) {
  const auto commands = app.get_subcommands(
      [&](const CLI::App* command) { return words.size() == 1 || command->get_name() == words[0]; });
  Words found;
  if (words.back().starts_with('-') && (words.size() == 1 || !commands.empty())) {
    for (const CLI::Option* option : (words.size() == 1 ? app : *commands[0]).get_options()) {
      for (const std::string& name : option->get_lnames()) found.push_back("--" + name);
    }
    return found;
  }
  if (words.size() == 1) {
    for (const CLI::App* command : commands) found.push_back(command->get_name());
    return found;
  }
  const std::string& before = words.end()[-2];
  if (before == "--device") return {"auto", "cpu", "cuda"};
  if (before == "completion") return {"bash", "fish", "zsh"};
  if (commands.empty()) return {};
  const auto takes_value = [&](const std::string& word) {
    const CLI::Option* option = word.starts_with('-') ? commands[0]->get_option_no_throw(word) : nullptr;
    return option != nullptr && option->get_expected_min() > 0;
  };
  if (takes_value(before)) return {};
  for (size_t index = 1; index + 1 < words.size(); ++index) {
    if (!words[index].starts_with('-') && !takes_value(words[index - 1])) return {};  // The job is already named.
  }
  if (words[0] == "submit") return job_names();
  return words[0] == "logs" || words[0] == "cancel" ? job_ids(words[0] == "cancel") : found;
}

}  // namespace

int print_completion(const std::string& shell) {
  print_line(trim(cli_files().at("raylite." + shell)));
  return 0;
}

int complete(const CLI::App& app, const Words& words) {
  if (std::count(words.begin(), words.end() - 1, "--") > 0) return 0;
  for (const std::string& candidate : candidates(app, words)) {
    if (candidate.starts_with(words.back())) print_line(candidate);
  }
  return 0;
}

}  // namespace raylite::cli
