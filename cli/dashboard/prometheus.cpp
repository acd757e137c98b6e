#include "cli/dashboard/prometheus.hpp"

#include "base/text.hpp"
#include "trainer/reports/activity.hpp"

namespace raylite::cli {
namespace {

std::string escaped(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
}

}  // namespace

void Metrics::set(const std::string& name, std::string_view help, const Labels& labels, double value) {
  std::string& family = families_[name];
  if (family.empty()) family = fmt::format("# HELP raylite_{0} {1}\n# TYPE raylite_{0} gauge\n", name, help);
  std::vector<std::string> pairs;
  for (const auto& [label, text] : labels) pairs.push_back(fmt::format("{}=\"{}\"", label, escaped(text)));
  family += fmt::format("raylite_{}{{{}}} {}\n", name, join(pairs, ","), value);
}

void Metrics::set(const std::string& kind, const Labels& labels, const scheduler::Load& load) {
  set(kind + "_busy_ratio", "The share of the last second in which it worked.", labels, load.busy);
  set(kind + "_memory_used_bytes", "Its memory in use.", labels, static_cast<double>(load.used_bytes));
  set(kind + "_memory_bytes", "All its memory.", labels, static_cast<double>(load.total_bytes));
}

void Metrics::add(const scheduler::Status& status) {
  for (const auto& node : status.nodes) {
    Labels labels{{"node", node.id}, {"host", wire::host_of(node.address)}};
    set("node_up", "1 if the node is alive.", labels, node.alive ? 1 : 0);
    const auto load = status.loads.find(node.id);
    if (load == status.loads.end()) continue;
    set("node_free_cpus", "The cores that no actor holds.", labels, node.free.cpus);
    set("node_free_gpus", "The GPUs that no actor holds.", labels, node.free.gpus);
    set("node", labels, load->second.machine);
    for (int index = 0; const scheduler::Load& gpu : load->second.gpus) {
      labels["gpu"] = std::to_string(index++);
      set("gpu", labels, gpu);
    }
  }
  using enum scheduler::JobState;
  for (const auto state : {running, succeeded, failed, cancelled}) {
    set("jobs", "The jobs that the head remembers.", {{"state", std::string(name_of(state))}},
        static_cast<double>(std::ranges::count(status.jobs, state, &scheduler::JobInfo::state)));
  }
  using scheduler::ActorState;
  for (const auto state : {ActorState::waiting, ActorState::starting, ActorState::running}) {
    set("actors", "The actors that have not ended.", {{"state", std::string(name_of(state))}},
        static_cast<double>(std::ranges::count(status.actors, state, &scheduler::ActorInfo::state)));
  }
}

// Prometheus keeps the label `job` for itself.
void Metrics::add(const std::string& job, const JobHistory& history) {
  if (const auto& step = history.latest_step()) {
    for (const std::string field : {"step", "epoch", "samples", "loss", "accuracy", "learning_rate", "workers"})
      set("train_" + field, "As of the latest step event.", {{"job_id", job}}, step->number(field));
    set("train_samples_per_second", "As of the latest step event.", {{"job_id", job}}, step->number("samples_per_s"));
  }
  for (const auto& [split, scores] : history.latest_scores()) {
    for (const std::string field : {"loss", "accuracy", "auc", "map_at_12"}) {
      if (scores.has(field))
        set("eval_" + field, "As of the latest eval event.", {{"job_id", job}, {"split", split}}, scores.number(field));
    }
  }
  for (const auto& [rank, timing] : history.timings()) {
    for (const char* activity : trainer::activity_names) {
      set("rank_step_seconds", "A rank's time for each step, as of its latest timing event.",
          {{"job_id", job}, {"rank", std::to_string(rank)}, {"activity", activity}},
          timing.number(trainer::seconds_field(activity)) / timing.number("steps"));
    }
  }
}

std::string Metrics::to_text() const {
  std::string text;
  for (const auto& [name, family] : families_) text += family;
  return text;
}

}  // namespace raylite::cli
