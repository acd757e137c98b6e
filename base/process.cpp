#include "base/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.hpp"

namespace raylite {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Unlike a pipe, this holds any amount with nobody reading yet.
Descriptor file_holding(const std::string& bytes) {
  Descriptor file(memfd_create("input", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw_errno("cannot prepare a process's input");
  }
  return file;
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot create a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

std::string read_some(int fd) {
  std::string bytes(1 << 16, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, bytes.data(), bytes.size()));
  bytes.resize(count < 0 ? 0 : count);
  return bytes;
}

std::string read_all(int fd) {
  std::string bytes;
  for (std::string block; !(block = read_some(fd)).empty();) bytes += block;
  return bytes;
}

Process::Process(const Command& command) {
  const auto environment = environment_with(command.environment);
  const auto argv = c_strings(command.arguments);
  const auto envp = c_strings(environment);
  const Descriptor input = file_holding(command.input);
  const pid_t parent = getpid();
  Pipe failure;

  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start {}", command.arguments[0]);
  if (pid_ == 0) {  // Other threads may have held locks, so nothing here allocates.
    setsid();
    for (const int ignored : {SIGTERM, SIGPIPE}) std::signal(ignored, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, command.signal_when_orphaned);
    if (command.signal_when_orphaned != 0 && getppid() != parent) _exit(exit_failed);
    [[maybe_unused]] const int moved = chdir(command.folder.c_str());
    dup2(input.get(), STDIN_FILENO);
    dup2(command.output_fd, STDOUT_FILENO);
    dup2(command.error_fd, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    execvpe(argv[0], argv.data(), envp.data());
    const int reason = errno;
    _exit(write(failure.writer.get(), &reason, sizeof reason) < 0 ? exit_failed : 0);
  }

  failure.writer = {};
  int reason = 0;
  if (TEMP_FAILURE_RETRY(read(failure.reader.get(), &reason, sizeof reason)) > 0) {
    wait();
    errno = reason;
    throw_errno("cannot start {}", command.arguments[0]);
  }
}

void Process::signal(int number) const {
  if (!status_) kill(-pid_, number);
}

bool Process::has_living_group() const {
  return !status_ && std::any_of(fs::directory_iterator("/proc"), fs::directory_iterator(), [&](const auto& entry) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line);
    char state = 0;
    pid_t parent = 0, group = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent >> group;
    return group == pid_ && state != 'Z';
  });
}

std::optional<ExitStatus> Process::poll() {
  reap(WNOHANG);
  return status_;
}

ExitStatus Process::wait() {
  while (!status_) reap(0);
  return *status_;
}

void Process::reap(int options) {
  if (status_) return;
  siginfo_t info{};
  // WNOWAIT keeps the pid, and so the group's id, from being reused before the kill.
  if (TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | options)) != 0) {
    throw_errno("cannot wait for process {}", pid_);
  }
  if (info.si_pid == 0) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
  if (info.si_code == CLD_EXITED) {
    status_ = {info.si_status, fmt::format("exited with status {}", info.si_status)};
  } else {
    status_ = {exit_status_for_signal(info.si_status),
               fmt::format("was killed by signal {} ({})", info.si_status, strsignal(info.si_status))};
  }
}

}  // namespace raylite
