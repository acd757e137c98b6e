#pragma once

#include <deque>

#include "cli/output.hpp"
#include "cli/progress.hpp"

namespace raylite::cli {

/// What the dashboard keeps of a job's log. Its size is bounded, however long the job runs.
class JobHistory {
 public:
  JobHistory();

  void take(scheduler::Stream stream, std::string_view line);

  /// Of a training job; the others have only a log.
  const std::optional<Event>& start() const { return start_; }
  const std::optional<Event>& latest_step() const { return steps_.latest; }
  /// The latest `eval` event of each split, and `timing` event of each rank.
  std::map<std::string, Event> latest_scores() const;
  const std::map<int64_t, Event>& timings() const { return timings_; }

  Json to_json() const;

 private:
  /// Events of one kind, evenly thinned.
  struct Series {
    void add(const Event& event);
    void drop_after(int64_t step);
    Json to_json(std::initializer_list<const char*> fields) const;

    std::vector<Event> kept;
    std::optional<Event> latest;
    size_t seen = 0;
    size_t stride = 1;
  };

  void take(const Event& event);
  void go_on_from(int64_t step);

  std::optional<Event> start_;
  Series steps_;
  Series checkpoints_;
  Series resizes_;
  std::map<std::string, Series> scores_;
  std::map<int64_t, Event> timings_;
  std::deque<std::string> log_;
  Progress transcript_;
};

}  // namespace raylite::cli
