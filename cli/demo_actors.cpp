// The classes that the REPL can spawn at once. They live in raylite-node, which starts quickly.

#include <unistd.h>

#include <thread>

#include "actors/runtime.hpp"

namespace {

class Counter {
 public:
  explicit Counter(long start = 0) : total_(start) {}
  long add(long amount) { return total_ += amount; }
  long value() const { return total_; }

 private:
  long total_;
};
RAYLITE_ACTOR(Counter, add, value);

class Dictionary {
 public:
  void set(const std::string& key, std::string value) { entries_[key] = std::move(value); }
  std::optional<std::string> get(const std::string& key) const {
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? std::nullopt : std::optional(entry->second);
  }
  std::map<std::string, std::string> all() const { return entries_; }

 private:
  std::map<std::string, std::string> entries_;
};
RAYLITE_ACTOR(Dictionary, set, get, all);

/// For seeing how waits, errors and restarts behave.
struct Probe {
  std::string node() const { return raylite::this_actor::info().node; }
  int pid() const { return getpid(); }
  int restarts() const { return raylite::this_actor::info().restarts; }
  void sleep(double seconds) const { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }
  void fail(const std::string& message) const { throw std::runtime_error(message); }
  void crash() const { _exit(raylite::exit_failed); }
};
RAYLITE_ACTOR(Probe, node, pid, restarts, sleep, fail, crash);

}  // namespace
