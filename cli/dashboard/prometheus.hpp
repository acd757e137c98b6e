#pragma once

#include "cli/dashboard/job_history.hpp"

namespace raylite::cli {

/// Gauges in Prometheus's text format.
class Metrics {
 public:
  void add(const scheduler::Status& status);
  void add(const std::string& job, const JobHistory& history);

  std::string to_text() const;

 private:
  using Labels = std::map<std::string, std::string>;

  void set(const std::string& name, std::string_view help, const Labels& labels, double value);
  void set(const std::string& kind, const Labels& labels, const scheduler::Load& load);

  std::map<std::string, std::string> families_;
};

}  // namespace raylite::cli
