#include "trainer/job_values.hpp"

#include <cmath>
#include <sstream>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "trainer/builtin/files.hpp"

namespace raylite::trainer {
namespace {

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

std::string expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment_variable("HOME").value_or("~") + path.substr(1) : path;
}

std::string text_in(const Given& given) {
  return given.node.is_string() ? given.node.as_string()->get() : given.typed.value_or("");
}

}  // namespace

std::string as_toml(const toml::node& node) {
  std::ostringstream text;
  text << toml::toml_formatter(node,
                               toml::format_flags::allow_unicode_strings | toml::format_flags::relaxed_float_precision);
  return text.str();
}

void read_value(const Given& given, const Rule&, bool& flag) {
  if (!given.node.is_boolean()) throw UsageError("must be true or false");
  flag = given.node.as_boolean()->get();
}

void read_value(const Given& given, const Rule& rule, int& number) { number = read_number<int>(given, rule); }
void read_value(const Given& given, const Rule& rule, int64_t& number) { number = read_number<int64_t>(given, rule); }
void read_value(const Given& given, const Rule& rule, double& number) { number = read_number<double>(given, rule); }

void read_value(const Given& given, const Rule& rule, std::string& text) {
  if (rule.is_cell && (given.node.is_string() || given.node.is_integer())) {
    text = given.node.is_string() ? text_in(given) : as_toml(given.node);
    if (text.empty()) throw UsageError("must not be empty");
    return;
  }
  if (!given.node.is_string() && !given.typed) throw UsageError("must be text in quotes");
  text = text_in(given);
  if (!rule.choices.empty()) {
    text = lower_case(text);
    if (std::ranges::count(rule.choices, text) == 0) throw UsageError("is unknown; {}", suggest(text, rule.choices));
    return;
  }
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; })) {
    throw UsageError("holds a control character; write paths with /, since \\ starts an escape");
  }
  if (text.empty() && (rule.is_path || given.place.empty())) throw UsageError("must not be empty");
  const bool is_builtin = std::ranges::count(builtin_model_names, text) > 0;
  text =
      rule.is_path && !is_builtin ? (given.folder / expand_home(text)).lexically_normal().string() : expand_home(text);
  if (toml::parse("text = " + as_toml(toml::value(text)))["text"] != text)
    throw UsageError("is not UTF-8, which a job file must be");
}

WorkerRange WorkerRange::parse(std::string_view text) {
  constexpr int limit = 10'000;
  const size_t colon = text.find(':');
  const WorkerRange range{parse_int(trim(text.substr(0, colon))).value_or(0),
                          parse_int(trim(text.substr(colon + 1))).value_or(0)};
  if (std::min(range.least, range.most) < 1 || range.most > limit)
    throw UsageError("must be N or MIN:MAX, from 1 to {}, not '{}'", with_commas(limit), text);
  if (range.least > range.most) throw UsageError("must be MIN:MAX, with the smaller first");
  return range;
}

void read_value(const Given& given, const Rule& rule, WorkerRange& range) {
  range = WorkerRange::parse(given.node.is_string() ? text_in(given) : std::to_string(read_number<int>(given, rule)));
}

void read_value(const Given& given, const Rule& rule, ClassCount& classes) {
  if (lower_case(text_in(given)) != "auto") classes.count = read_number<int>(given, rule);
}

void read_value(const Given& given, const Rule& rule, Validation& validation) {
  if (!given.node.is_number()) return read_value(given, rule, validation.path);
  validation.fraction = read_number<double>(given, rule);
}

std::string to_literal(const std::string& text, const Rule&) {
  return text.empty() ? text : as_toml(toml::value(text));
}

std::string to_literal(const WorkerRange& range, const Rule&) {
  return range.least == range.most ? std::to_string(range.most) : fmt::format("\"{}:{}\"", range.least, range.most);
}

std::string to_literal(const ClassCount& classes, const Rule&) {
  return classes.count ? std::to_string(*classes.count) : to_literal("auto");
}

std::string to_literal(const Validation& validation, const Rule& rule) {
  return validation.path.empty() ? to_literal(validation.fraction, rule) : to_literal(validation.path);
}

}  // namespace raylite::trainer
