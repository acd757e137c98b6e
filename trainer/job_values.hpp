#pragma once

#define TOML_ASSERT(condition) static_cast<void>(0)  // Some bad files trip them on the way to a proper error.
#include <toml++/toml.h>

#include "base/error.hpp"
#include "trainer/job_keys.hpp"

/// One key's value, from TOML and back. A UsageError here continues "key = value ...".
namespace raylite::trainer {

/// A value, from a file or a command line.
struct Given {
  const toml::node& node;
  std::string place;
  fs::path folder;
  std::optional<std::string> typed;  ///< On a command line, text needs no quotes.
};

std::string as_toml(const toml::node& node);

void read_value(const Given& given, const Rule& rule, bool& flag);
void read_value(const Given& given, const Rule& rule, int& number);
void read_value(const Given& given, const Rule& rule, int64_t& number);
void read_value(const Given& given, const Rule& rule, double& number);
void read_value(const Given& given, const Rule& rule, std::string& text);
void read_value(const Given& given, const Rule& rule, WorkerRange& range);
void read_value(const Given& given, const Rule& rule, ClassCount& classes);
void read_value(const Given& given, const Rule& rule, Validation& validation);
/// A table of features by name, or a list of them.
void read_value(const Given& given, const Rule& rule, std::vector<data::Category>& categories);

template <class Enum>
  requires std::is_enum_v<Enum>
void read_value(const Given& given, const Rule& rule, Enum& choice) {
  std::string name;
  read_value(given, rule, name);
  choice = static_cast<Enum>(std::ranges::find(rule.choices, name) - rule.choices.begin());
}

template <class T>
void read_value(const Given& given, const Rule& rule, std::optional<T>& value) {
  read_value(given, rule, value.emplace());
}

/// A lone value stands for a list of one.
template <class T>
void read_value(const Given& given, const Rule& rule, std::vector<T>& list) {
  list.clear();
  if (!given.node.is_array()) return read_value(given, rule, list.emplace_back());
  for (const toml::node& element : *given.node.as_array()) read_value({element}, rule, list.emplace_back());
}

// Each is empty for a value that is not there.
std::string to_literal(const std::string& text, const Rule& = {});
std::string to_literal(const WorkerRange& range, const Rule&);
std::string to_literal(const ClassCount& classes, const Rule&);
std::string to_literal(const Validation& validation, const Rule&);
std::string to_literal(const std::vector<data::Category>& categories, const Rule&);

template <class T>
  requires std::is_scalar_v<T>
std::string to_literal(T value, const Rule& rule) {
  if constexpr (std::is_enum_v<T>) {
    return to_literal(rule.choices.at(static_cast<size_t>(value)));
  } else {
    return fmt::format("{}", value);  // The shortest digits that read back exactly.
  }
}

template <class T>
std::string to_literal(const std::optional<T>& value, const Rule& rule) {
  return value ? to_literal(*value, rule) : "";
}

template <class T>
std::string to_literal(const std::vector<T>& list, const Rule& rule) {
  std::string text;
  for (const T& element : list)
    text += (text.empty() ? "[" : (list.size() > 10 ? ",\n  " : ", ")) + to_literal(element, rule);
  return text.empty() ? text : text + "]";
}

/// What depends on several features, or on the label.
void check_features(const Job& job);

}  // namespace raylite::trainer
