#pragma once

// Catch2 2 and 3 differ only here and in main.cpp.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <deque>
#include <functional>
#include <random>
#include <span>
#include <string>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"

namespace raylite::test {

inline auto Says(const std::string& part) {
#if CATCH_VERSION_MAJOR >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

/// Why the current test was skipped; empty if it was not.
inline std::string skip_reason;

#define SKIP_UNLESS(condition, reason)       \
  if (!(condition)) {                        \
    ::raylite::test::skip_reason = (reason); \
    return;                                  \
  }

/// Waits for something that another process or thread brings about.
bool eventually(const std::function<bool()>& condition, Millis limit = 60s);

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool chance(double probability = 0.5) { return real(0, 1) < probability; }
  float real(float least, float most) {
    return least + (most - least) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

 private:
  std::mt19937_64 engine_;
};

class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { fs::remove_all(path_); }

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  /// Also makes the file's folder.
  fs::path write(const fs::path& name, std::string_view bytes) const;

 private:
  fs::path path_ = make_temporary_folder();
};

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace raylite::test

using namespace raylite;
using namespace raylite::test;
