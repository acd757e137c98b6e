#pragma once

#include <nlohmann/json.hpp>

#include "base/process.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

/// A command, running or ended, whose output can be read at any time.
class Run {
 public:
  Run(Command command, const fs::path& output_stem);

  /// Waits for it to end.
  int status();
  void signal(int number) const { process_->signal(number); }
  std::string out() const { return read_file(out_); }
  std::string err() const { return read_file(err_); }

  Json json() const { return Json::parse(out()); }
  /// The lines of `--json` so far with that `event`.
  std::vector<Json> events(std::string_view kind) const;
  /// Waits for the first such line.
  Json event(std::string_view kind) const;
  /// Waits for the newest to satisfy `test`.
  Json await(std::string_view kind, const std::function<bool(const Json&)>& test) const;
  /// Waits for a step on that many workers, later than all so far.
  void await_training_on(int workers) const;

 private:
  fs::path out_;
  fs::path err_;
  std::optional<Process> process_;
};

/// One machine's worth of raylite: its own home, data cache and working folder. It checks that no process is left.
class Sandbox : public TemporaryFolder {
 public:
  /// `prefix` goes before every command, to run it on another host.
  explicit Sandbox(Words prefix = {});
  ~Sandbox();

  std::map<std::string, std::string> environment;

  Run launch_program(const Words& words, const std::string& input = {});
  Run launch(const Words& arguments);
  /// Runs `raylite` to its end.
  Run run(const Words& arguments);
  /// The same, and requires that it succeeds.
  Run ok(const Words& arguments);
  bool has_program(const std::string& name) { return launch_program({"sh", "-c", "command -v " + name}).status() == 0; }

  /// Returns the address.
  std::string start_head(const Words& options = {"--cpus", "4"});
  void join(Sandbox& head, const Words& options);
  Json status() { return ok({"status", "--json"}).json(); }

  /// All that descend from its commands.
  std::vector<int> processes() const;

 private:
  Words prefix_;
  int runs_ = 0;
};

}  // namespace raylite::test
