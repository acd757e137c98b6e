#include "trainer/launcher/child.hpp"

#include <csignal>

#include "base/text.hpp"

namespace raylite::launcher {
namespace {

constexpr size_t longest_line = 1 << 16;

/// The shell only finds the program in the new PATH. It does not read the arguments.
std::vector<std::string> through_shell(const std::vector<std::string>& command) {
  std::vector<std::string> words{"sh", "-c", R"(exec "$@")", "raylite"};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace

Child::Child(const std::vector<std::string>& command, std::map<std::string, std::string> environment,
             LineTaker take_line)
    : take_line_(std::move(take_line)),
      process_({.arguments = through_shell(command),
                .environment = std::move(environment),
                .output_fd = output_.writer.get(),
                .signal_when_orphaned = SIGKILL}),
      // That signal would miss what a script has started, so this kills the whole group once the pipe closes.
      guard_(
          {.arguments = {"sh", "-c", R"(trap '' TERM; read -r _ <&1; kill -9 -"$0")", std::to_string(process_.pid())},
           .output_fd = lifeline_.reader.get()}) {}

Child::~Child() {
  for (Process* process : {&guard_, &process_}) {
    process->signal(SIGKILL);
    process->wait();
  }
}

void Child::pass_on(bool ends) {
  take_lines(unfinished_line_, take_line_);
  if (unfinished_line_.size() > (ends ? 0 : longest_line)) take_line_(std::exchange(unfinished_line_, {}));
}

std::optional<ExitStatus> Child::attend(Clock::time_point until) {
  for (;;) {
    auto status = process_.poll();
    const bool has_output = is_readable(output_.reader.get(), status ? 0 : 10);
    if (has_output) unfinished_line_ += read_some(output_.reader.get());
    pass_on(status && !has_output);
    if (status && !has_output) return status;
    if (Clock::now() > until) return std::nullopt;
  }
}

void Child::stop(Millis grace) {
  process_.signal(SIGTERM);
  const auto limit = Clock::now() + grace;
  // A wrapper script ends at once, while the trainer that it started is still saving.
  while (process_.has_living_group() && Clock::now() < limit) {
    if (is_readable(output_.reader.get(), 20)) unfinished_line_ += read_some(output_.reader.get());
    pass_on(false);
  }
  attend(limit);
}

}  // namespace raylite::launcher
