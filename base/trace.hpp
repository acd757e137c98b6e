#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/wire/fields.hpp"

namespace raylite {

/// What one thread did when, between `start` and `finish`.
class Trace {
 public:
  struct Span {
    std::string category;
    std::string name;
    double start_us = 0;
    double duration_us = 0;
    RAYLITE_FIELDS(category, name, start_us, duration_us)
  };

  /// Times count from now.
  void start() {
    spans_.clear();
    origin_ = Clock::now();
  }
  std::vector<Span> finish() {
    origin_ = never;
    return std::exchange(spans_, {});
  }
  bool is_on() const { return origin_ != never; }
  size_t size() const { return spans_.size(); }

  void add(std::string_view category, std::string_view name, Clock::time_point start, Clock::duration duration) {
    using Micros = std::chrono::duration<double, std::micro>;
    if (start >= origin_)
      spans_.push_back(
          {std::string(category), std::string(name), Micros(start - origin_).count(), Micros(duration).count()});
  }

  void time(std::string_view category, std::string_view name, const auto& work) {
    const auto start = Clock::now();
    work();
    add(category, name, start, Clock::now() - start);
  }

 private:
  Clock::time_point origin_ = never;
  std::vector<Span> spans_;
};

}  // namespace raylite
