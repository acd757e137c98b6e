#include "cli/dashboard/job_history.hpp"

namespace raylite::cli {
namespace {

constexpr size_t most_points = 600;
constexpr size_t most_lines = 300;
constexpr size_t longest_line = 4'000;

}  // namespace

void JobHistory::Series::add(const Event& event) {
  latest = event;
  if (seen++ % stride == 0) kept.push_back(event);
  if (kept.size() < most_points) return;
  for (size_t index = 1; index < most_points / 2; ++index) kept[index] = std::move(kept[2 * index]);
  kept.erase(kept.begin() + most_points / 2, kept.end());
  stride *= 2;
}

void JobHistory::Series::drop_after(int64_t step) {
  std::erase_if(kept, [&](const Event& event) { return event.whole("step") > step; });
  if (latest && latest->whole("step") > step) latest = kept.empty() ? std::nullopt : std::optional(kept.back());
}

Json JobHistory::Series::to_json(std::initializer_list<const char*> fields) const {
  Json columns;
  for (const char* field : fields) {
    Json& column = columns[field] = Json::array();
    for (const Event& event : kept) column.push_back(event.number(field));
    if (latest && (kept.empty() || latest->whole("step") > kept.back().whole("step")))
      column.push_back(latest->number(field));
  }
  return columns;
}

JobHistory::JobHistory()
    : transcript_(Progress::Style::transcript, [this](std::string_view line) {
        log_.emplace_back(line.substr(0, longest_line));
        if (log_.size() > most_lines) log_.pop_front();
      }) {}

void JobHistory::take(scheduler::Stream stream, std::string_view line) {
  const auto event = stream == scheduler::Stream::results ? Event::from_json(line) : std::nullopt;
  if (event && event->kind() == "start" && event->has("total_steps")) start_ = event;
  if (event && start_) take(*event);
  if (!event || !start_ || event->kind() != "step") transcript_.show(stream, line);  // The curves show the steps.
}

void JobHistory::take(const Event& event) {
  const std::string& kind = event.kind();
  if (kind == "start" || kind == "resize") go_on_from(event.whole(kind == "start" ? "resumed_from" : "step"));
  if (kind == "step") steps_.add(event);
  if (kind == "eval") scores_[event.text("split")].add(event);
  if (kind == "checkpoint") checkpoints_.add(event);
  if (kind == "resize") resizes_.add(event);
  if (kind == "timing" && event.whole("steps") > 0) timings_.insert_or_assign(event.whole("rank"), event);
}

void JobHistory::go_on_from(int64_t step) {
  steps_.drop_after(step);
  for (auto& [split, series] : scores_) series.drop_after(step);
  timings_.clear();
}

std::map<std::string, Event> JobHistory::latest_scores() const {
  std::map<std::string, Event> latest;
  for (const auto& [split, series] : scores_) {
    if (series.latest) latest.emplace(split, *series.latest);
  }
  return latest;
}

Json JobHistory::to_json() const {
  const auto whole = [](const std::optional<Event>& event) { return event ? Json::parse(event->to_json()) : Json(); };
  Json history{{"start", whole(start_)},
               {"latest", whole(steps_.latest)},
               {"train", steps_.to_json({"step", "loss", "accuracy", "samples_per_s"})},
               {"checkpoints", checkpoints_.to_json({"step"})},
               {"resizes", resizes_.to_json({"step", "workers"})},
               {"scores", Json::object()},
               {"timings", Json::array()},
               {"log", log_}};
  for (const auto& [split, series] : scores_) history["scores"][split] = series.to_json({"step", "loss", "accuracy"});
  for (const auto& [rank, timing] : timings_) history["timings"].push_back(whole(timing));
  return history;
}

}  // namespace raylite::cli
