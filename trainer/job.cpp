#include "trainer/job.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/job_keys.hpp"

namespace raylite::trainer {
namespace {

constexpr size_t max_job_bytes = 1 << 20;
/// The parser recurses once for each part of a dotted key.
constexpr ptrdiff_t max_dots_in_a_line = 2000;

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;

/// A value, from a file or a command line.
struct Given {
  const toml::node& node;
  std::string place;
  fs::path folder;
  std::optional<std::string> typed;  ///< On a command line, text needs no quotes.
};

std::string as_toml(const toml::node& node) {
  std::ostringstream text;
  text << toml::toml_formatter(node,
                               toml::format_flags::allow_unicode_strings | toml::format_flags::relaxed_float_precision);
  return text.str();
}

std::string to_literal(const std::string& text) { return as_toml(toml::value(text)); }
std::string to_literal(const WorkerRange& range) {
  return range.least == range.most ? std::to_string(range.most) : fmt::format("\"{}:{}\"", range.least, range.most);
}
/// The shortest digits that read back exactly.
std::string to_literal(const auto& number) { return fmt::format("{}", number); }

template <class Number>
Number read_number(const Given& given, const Rule& rule) {
  std::optional<Number> number = given.node.is_number() ? given.node.value<Number>() : std::nullopt;
  if constexpr (std::is_integral_v<Number>) {
    if (const auto* text = given.node.as_string()) number = parse_int(trim(text->get()));
    if (!number) throw UsageError("must be a whole number{}", given.node.is_integer() ? " that is not so large" : "");
  }
  if (!number || !std::isfinite(*number)) throw UsageError("must be a number");
  if (static_cast<double>(*number) < rule.least) throw UsageError("must be at least {}", rule.least);
  if (static_cast<double>(*number) >= rule.below) throw UsageError("must be less than {}", rule.below);
  return *number;
}

WorkerRange read_range(const Given& given, const Rule& rule) {
  const std::string text = given.node.is_string() ? given.node.as_string()->get() : given.typed.value_or("");
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return {read_number<int>(given, rule), read_number<int>(given, rule)};
  const auto end = [&](const std::string& part) { return read_number<int>({toml::value(part)}, rule); };
  const WorkerRange range{end(text.substr(0, colon)), end(text.substr(colon + 1))};
  if (range.least > range.most) throw UsageError("must be MIN:MAX, with the smaller first");
  return range;
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment_variable("HOME").value_or("~") + path.substr(1) : path;
}

std::string read_text(const Given& given, const Rule& rule) {
  if (!given.node.is_string() && !given.typed) throw UsageError("must be text in quotes");
  std::string text = given.node.is_string() ? given.node.as_string()->get() : given.typed.value();
  if (!rule.choices.empty()) {
    std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (std::ranges::count(rule.choices, text) == 0) throw UsageError("is unknown; {}", suggest(text, rule.choices));
    return text;
  }
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; })) {
    throw UsageError("holds a control character; write paths with /, since \\ starts an escape");
  }
  if (text.empty() && rule.is_path) throw UsageError("must not be empty");
  const bool is_builtin = builtin_files().contains(text + ".json");
  text =
      rule.is_path && !is_builtin ? (given.folder / expand_home(text)).lexically_normal().string() : expand_home(text);
  if (toml::parse("text = " + to_literal(text))["text"] != text)
    throw UsageError("is not UTF-8, which a job file must be");
  return text;
}

template <class T>
T read_value(const Given& given, const Rule& rule) {
  if constexpr (is_optional<T>) {
    return read_value<typename T::value_type>(given, rule);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!given.node.is_boolean()) throw UsageError("must be true or false");
    return given.node.as_boolean()->get();
  } else if constexpr (std::is_same_v<T, WorkerRange>) {
    return read_range(given, rule);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return read_number<T>(given, rule);
  } else {
    return read_text(given, rule);
  }
}

std::vector<std::string> key_names() {
  std::vector<std::string> names;
  const Job job;
  for_each_key(job, [&](const char* name, const auto&, const Rule&) { names.emplace_back(name); });
  return names;
}

void assign(Job& job, const std::string& key, const Given& given) {
  const auto names = key_names();
  if (std::ranges::count(names, key) == 0) {
    // A right name in the wrong table is nearer than its spelling suggests.
    const std::string leaf = "." + key.substr(key.rfind('.') + 1);
    const auto moved = std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with(leaf); });
    throw UsageError("{}: unknown key '{}'; {}", given.place, key, suggest(moved == names.end() ? key : *moved, names));
  }
  try {
    for_each_key(job, [&]<class T>(std::string_view name, T& field, const Rule& rule) {
      if (name == key) field = read_value<T>(given, rule);
    });
  } catch (const UsageError& error) {
    throw UsageError("{}: {} = {} {}", given.place, key, given.typed.value_or(as_toml(given.node)), error.what());
  }
}

void assign_all(Job& job, const toml::table& table, const std::string& prefix, const std::string& source,
                const fs::path& folder) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      assign_all(job, *inner, key + ".", source, folder);
    } else {
      assign(job, key, {node, fmt::format("{}:{}", source, node.source().begin.line), folder});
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

void apply_settings(Job& job, const std::vector<Setting>& settings) {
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
    assign(job, key, {*holder.get("value"), "on the command line", fs::current_path(), value});
  }
  if (sets("data.folder") && (fs::path(job.data.train).is_absolute() || fs::path(job.data.test).is_absolute())) {
    throw UsageError("--data would change nothing, because the job names its data by absolute paths");
  }
}

}  // namespace

Job parse_job(std::string_view toml, const std::string& source, const fs::path& folder,
              const std::vector<Setting>& settings) {
  Job job;
  assign_all(job, parse_toml(toml, source), "", source, folder);
  apply_settings(job, settings);
  for (const auto& [key, value] : {std::pair{"model.source", job.model.source},
                                   {"data.format", job.data.format},
                                   {"data.train", job.data.train}}) {
    if (value.empty()) throw UsageError("{}: {} is required", source, key);
  }
  if (job.data.folder.empty() && job.data.dataset.empty()) job.data.folder = folder;
  if (!job.train.epochs && !job.train.steps) job.train.epochs = 1;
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
  for_each_key(job, [&](const char* name, const auto& field, const Rule&) {
    const std::optional value = field;
    const std::string literal = value ? to_literal(*value) : "";
    values.emplace_back(name, literal == to_literal(std::string()) ? "" : literal);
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

std::string to_json(const Job& job) {
  const toml::table table = toml::parse(to_toml(job));
  std::ostringstream text;
  text << toml::json_formatter(table);
  return text.str();
}

}  // namespace raylite::trainer
