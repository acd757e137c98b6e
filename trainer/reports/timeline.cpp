#include "trainer/reports/timeline.hpp"

#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"

namespace raylite::trainer {

bool Timeline::add(const Event& spans) {
  lanes_[spans.whole("rank")] = {spans.text("node"), spans.whole("steps"),
                                 wire::decode<std::vector<Trace::Span>>(from_hex(spans.text("spans")))};
  return std::ssize(lanes_) >= spans.whole("workers");
}

std::string Timeline::to_json() const {
  std::vector<std::string> records;
  for (const auto& [rank, lane] : lanes_) {
    records.push_back(fmt::format(R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})", rank,
                                  nlohmann::json(fmt::format("rank {} on node {}", rank, lane.node)).dump()));
    for (const Trace::Span& span : lane.spans) {
      records.push_back(fmt::format(R"({{"ph":"X","pid":{},"tid":0,"cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f}}})",
                                    rank, span.category, nlohmann::json(span.name).dump(), span.start_us,
                                    span.duration_us));
    }
  }
  return "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" + join(records, ",\n") + "\n]}\n";
}

std::string Timeline::to_table() const {
  constexpr size_t most_rows = 20;
  std::map<std::string, double> by_name;
  for (const auto& [rank, lane] : lanes_) {
    const double to_ms_a_step = 1e-3 / static_cast<double>(std::max<int64_t>(lane.steps, 1) * lanes_.size());
    for (const Trace::Span& span : lane.spans) {
      if (span.category == "op" || span.category == "input" || span.category == "communication")
        by_name[span.name] += span.duration_us * to_ms_a_step;
    }
  }
  std::vector<std::pair<double, std::string>> longest;
  double total = 0;
  for (const auto& [name, ms] : by_name) total += longest.emplace_back(ms, name).first;
  std::ranges::sort(longest, std::greater());
  for (; longest.size() > most_rows; longest.pop_back())
    longest.end()[-2] = {longest.end()[-2].first + longest.back().first, "the rest"};
  std::vector<std::vector<std::string>> rows{{"MS A STEP", "SHARE", "OP"}};
  for (const auto& [ms, name] : longest)
    rows.push_back({fmt::format("{:9.3f}", ms), fmt::format("{:4.1f}%", 100 * ms / total), name});
  return std::string(trim(aligned(rows)));
}

}  // namespace raylite::trainer
