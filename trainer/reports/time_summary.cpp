#include "trainer/reports/time_summary.hpp"

#include <algorithm>
#include <numeric>

namespace raylite::trainer {
namespace {

// Less is noise.
constexpr double least_slowness = 1.2;
constexpr double least_lost_seconds = 0.5;

}  // namespace

void TimeSummary::add(const Event& timing) {
  for (auto total = seconds_.begin(); const char* name : activity_names)
    *total++ += timing.number(seconds_field(name)) / timing.number("workers");
  OwnWork& work = ranks_[timing.whole("rank")];
  work.node = timing.text("node");
  work.seconds += timing.number("input_seconds") + timing.number("compute_seconds");
  work.steps += timing.whole("steps");
}

void TimeSummary::write_to(Event& done) const {
  if (ranks_.empty()) return;
  // What no rank has reported, such as a restart of them all, counts as `other`. The ranks begin while the driver is
  // still starting.
  auto seconds = seconds_;
  const double unreported =
      std::max(0.0, done.number("seconds") - std::accumulate(seconds.begin(), seconds.end(), 0.0));
  done.set("start_seconds", std::min(unreported, done.number("start_seconds")));
  seconds.back() += unreported - done.number("start_seconds");
  for (auto total = seconds.begin(); const char* name : activity_names) done.set(seconds_field(name), *total++);
  std::vector<std::pair<double, int64_t>> paces;
  for (const auto& [rank, work] : ranks_) paces.emplace_back(work.per_step(), rank);
  std::ranges::sort(paces);
  const auto [slowest, rank] = paces.back();
  const double usual = paces[(paces.size() - 1) / 2].first;
  const OwnWork& work = ranks_.at(rank);
  if (slowest > least_slowness * usual && (slowest - usual) * static_cast<double>(work.steps) > least_lost_seconds)
    done.set("slow_rank", rank).set("slow_node", work.node).set("slowness", slowest / usual);
}

}  // namespace raylite::trainer
