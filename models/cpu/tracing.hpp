#pragma once

#include <deque>

#include "base/trace.hpp"
#include "models/cpu/kernels.hpp"

namespace raylite::cpu {

/// Times the ops of a stage. They take turns on each sample, so the trace shows each one's total, laid end to end.
class StageTimer {
 public:
  /// These two give what they wrap a share of the time. Only the first thread is timed, and the others do the same.
  RowKernel wrap(RowKernel kernel, const graph::Op& op) {
    Clock::duration* total = &ops_->emplace_back(graph::label_of(op), Clock::duration()).second;
    return {timed(std::move(kernel.run), total, [](Row row) { return row.thread == 0; }),
            timed(std::move(kernel.before), total, [] { return true; }),
            timed(std::move(kernel.after), total, [] { return true; }),
            timed(std::move(kernel.finish), total, [](int thread) { return thread == 0; })};
  }
  graph::Launch wrap(graph::Launch launch, const graph::Op& op) {
    return wrap(RowKernel{.before = std::move(launch)}, op).before;
  }

  graph::Launch record(graph::Launch stage, Trace& trace) const {
    return [stage = std::move(stage), ops = ops_, &trace] {
      auto start = Clock::now();
      stage();
      for (auto& [name, total] : *ops) {
        trace.add("op", name, start, total);
        start += std::exchange(total, {});
      }
    };
  }

 private:
  template <class Function>
  static Function timed(Function function, Clock::duration* total, auto counts) {
    if (!function) return function;
    return [=](auto... arguments) {
      const auto start = Clock::now();
      function(arguments...);
      if (counts(arguments...)) *total += Clock::now() - start;
    };
  }

  using Totals = std::deque<std::pair<std::string, Clock::duration>>;
  std::shared_ptr<Totals> ops_ = std::make_shared<Totals>();
};

}  // namespace raylite::cpu
