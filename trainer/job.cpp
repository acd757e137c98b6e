#include "trainer/job.hpp"

#include <algorithm>

#include <sstream>

#include "base/text.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/job_values.hpp"

namespace raylite::trainer {
namespace {

constexpr size_t max_job_bytes = 1 << 20;
/// The parser recurses once for each part of a dotted key.
constexpr ptrdiff_t max_dots_in_a_line = 2000;

/// The keys that a job's text and settings give, and where.
using Places = std::map<std::string, std::string>;

const std::vector<std::string>& key_names() {
  static const auto names = keys_of(values_of(Job()));
  return names;
}

/// Whether a table with that key holds further keys, or is itself a value.
bool holds_keys(const std::string& key) {
  return !key.starts_with("features.") || std::ranges::count(key_names(), key) == 0;
}

void assign(Job& job, Places& places, const std::string& key, const Given& given) {
  places[key] = given.place;
  const auto& names = key_names();
  if (std::ranges::count(names, key) == 0) {
    // A right name in the wrong table is nearer than its spelling suggests.
    const std::string leaf = "." + key.substr(key.rfind('.') + 1);
    const auto moved = std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with(leaf); });
    throw UsageError("{}: unknown key '{}'; {}", given.place, key, suggest(moved == names.end() ? key : *moved, names));
  }
  try {
    for_each_key(job, [&](std::string_view name, auto& field, const Rule& rule) {
      if (name == key) read_value(given, rule, field);
    });
  } catch (const UsageError& error) {
    if (!holds_keys(key)) throw UsageError("{}: {} {}", given.place, key, error.what());
    throw UsageError("{}: {} = {} {}", given.place, key, given.typed.value_or(as_toml(given.node)), error.what());
  }
}

void assign_all(Job& job, Places& places, const toml::table& table, const std::string& prefix,
                const std::string& source, const fs::path& folder) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table(); inner != nullptr && holds_keys(key)) {
      assign_all(job, places, *inner, key + ".", source, folder);
    } else {
      assign(job, places, key, {node, fmt::format("{}:{}", source, node.source().begin.line), folder});
    }
  }
}

toml::table parse_toml(std::string_view text, const std::string& source) {
  if (text.find('\0') != std::string_view::npos) throw UsageError("{} is not UTF-8 text; save it as that", source);
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(line, '.') > max_dots_in_a_line)
      throw UsageError("{} has a line with over {} dots", source, max_dots_in_a_line);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw UsageError("{}:{}: {}", source, error.source().begin.line, error.description());
  }
}

void apply_settings(Job& job, Places& places, const std::vector<Setting>& settings) {
  const auto sets = [&](std::string_view key) { return std::ranges::count(settings, key, &Setting::key) > 0; };
  if (sets("train.epochs") || sets("train.steps")) {
    job.train.epochs.reset();
    job.train.steps.reset();
  }
  for (const auto& [key, value] : settings) {
    toml::table holder{{"value", value}};
    try {
      holder = parse_toml("value = " + value, key);
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): then it is plain text.
    }
    if (const auto* table = holder["value"].as_table(); table != nullptr && holds_keys(key)) {
      assign_all(job, places, *table, key + ".", "--set " + key, fs::current_path());
    } else {
      assign(job, places, key, {*holder.get("value"), "on the command line", fs::current_path(), value});
    }
  }
  if (sets("data.folder") && (fs::path(job.data.train).is_absolute() || fs::path(job.data.test).is_absolute())) {
    throw UsageError("--data would change nothing, because the job names its data by absolute paths");
  }
}

void check_schedule(const RateSchedule& schedule) {
  if (schedule.decay_epochs && schedule.decay_steps)
    throw UsageError("a schedule takes decay_epochs or decay_steps, not both");
  if (schedule.kind != RateSchedule::Kind::piecewise) return;
  if (schedule.epochs.empty() || schedule.epochs.size() != schedule.factors.size() ||
      !std::ranges::is_sorted(schedule.epochs)) {
    throw UsageError("a piecewise schedule needs rising epochs, and as many factors");
  }
}

void complete_optimizers(Job& job, const Places& places, const std::string& source) {
  for (const auto& [table, recipe] : {std::pair{"optimizer.wide.", &job.wide_optimizer},
                                      {"optimizer.deep.", &job.deep_optimizer},
                                      {"optimizer.", &job.optimizer}}) {
    const auto first = places.lower_bound(table);
    recipe->is_used = first != places.end() && first->first.starts_with(table);
    blaming(source, [checked = recipe] { check_schedule(checked->schedule); });
    if (!places.contains(table + std::string("learning_rate")) && recipe->rule.kind == Optimizer::Kind::sgd)
      recipe->learning_rate = 0.01;
  }
  job.optimizer.is_used = !job.wide_optimizer.is_used || !job.deep_optimizer.is_used;
}

void complete_tabular(Job& job, const Places& places) {
  const bool is_table_format =
      job.data.format == DataFormat::csv || (job.is_tabular() && job.data.format == DataFormat::tfrecord);
  if (job.is_tabular() != is_table_format)
    throw UsageError("the model wide-deep takes csv or tfrecord data, and no other model takes csv");
  if (job.train.monitor == Monitor::auc && !job.is_tabular())
    throw UsageError("train.monitor = auc needs model.source = wide-deep");
  if (job.train.monitor == Monitor::map_at_12 && job.data.group_key.empty())
    throw UsageError("train.monitor = map_at_12 needs data.group_key");
  if (!job.is_tabular()) return;
  if (job.model.hidden.empty()) throw UsageError("model.hidden needs at least one layer");
  if (job.data.preprocess.value_or(Preprocessing::none) != Preprocessing::none)
    throw UsageError("data.preprocess is for images");
  job.data.preprocess = Preprocessing::none;
  if (!places.contains("data.label_key")) job.data.label_key = "label";
  check_features(job);
}

/// What depends on several keys.
void complete(Job& job, const Places& places, const std::string& source) {
  for (const char* key : {"model.source", "data.format", "data.train"}) {
    if (!places.contains(key) || (job.data.train.empty() && key == std::string("data.train")))
      throw UsageError("{}: {} is required", source, key);
  }
  if (const auto& validation = job.data.validation; validation && validation->path.empty() && validation->fraction == 0)
    job.data.validation.reset();
  complete_optimizers(job, places, source);
  blaming(source, [&] { complete_tabular(job, places); });
  for_each_key(job, [&](const std::string& name, const auto&, const Rule& rule) {
    if (places.contains(name) && !rule.unmet_need.empty())
      throw UsageError("{}: {} needs {}", places.at(name), name, rule.unmet_need);
  });
  if (job.data.image_size.size() > 2)
    throw UsageError("{}: data.image_size is [height, width]; the model sets the channels",
                     places.at("data.image_size"));
  if (!job.train.epochs && !job.train.steps) job.train.epochs = 1;
  if (!places.contains("train.keep_best")) job.train.keep_best = job.train.patience.has_value();
}

}  // namespace

Job parse_job(std::string_view toml, const std::string& source, const fs::path& folder,
              const std::vector<Setting>& settings) {
  Job job;
  Places places;
  assign_all(job, places, parse_toml(toml, source), "", source, folder);
  apply_settings(job, places, settings);
  complete(job, places, source);
  if (job.data.folder.empty() && job.data.dataset.empty()) job.data.folder = folder;
  return job;
}

Job load_job(const std::string& name_or_path, const std::vector<Setting>& settings) {
  if (const auto builtin = builtin_files().find(name_or_path + ".toml"); builtin != builtin_files().end()) {
    return parse_job(builtin->second, name_or_path, fs::current_path(), settings);
  }
  if (!fs::exists(name_or_path)) {
    throw UsageError("'{}' is neither a file nor a built-in job; {}", name_or_path,
                     suggest(name_or_path, builtin_names(".toml")));
  }
  const std::string text = as_usage_error([&] { return read_file(name_or_path, max_job_bytes); });
  return parse_job(text, name_or_path, fs::absolute(name_or_path).parent_path(), settings);
}

std::vector<std::pair<std::string, std::string>> values_of(const Job& job) {
  std::vector<std::pair<std::string, std::string>> values;
  for_each_key(job, [&](const std::string& name, const auto& field, const Rule& rule) {
    values.emplace_back(name, rule.unmet_need.empty() ? to_literal(field, rule) : "");
  });
  return values;
}

std::string to_toml(const Job& job) {
  std::string text;
  std::string current_table;
  for (const auto& [name, value] : values_of(job)) {
    if (value.empty()) continue;
    const std::string table = name.substr(0, name.rfind('.'));
    if (std::exchange(current_table, table) != table) text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", table);
    text += fmt::format("{} = {}\n", name.substr(table.size() + 1), value);
  }
  return text;
}

std::string name_of(Preprocessing preprocessing) {
  return preprocessings.choices.at(static_cast<size_t>(preprocessing));
}

std::string name_of(Monitor monitor) { return monitors.choices.at(static_cast<size_t>(monitor)); }

std::string to_json(const Job& job) {
  const toml::table table = toml::parse(to_toml(job));
  std::ostringstream text;
  text << toml::json_formatter(table);
  return text.str();
}

}  // namespace raylite::trainer
