#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace raylite {

/// Something that happened in a job, for the progress bar, `--json` and the run folder.
class Event {
 public:
  using Value = std::variant<std::monostate, int64_t, double, std::string>;

  /// Stamps it with the time.
  explicit Event(std::string kind);

  Event& set(std::string key, Value value);
  Event& erase(std::string_view key);
  Event& set(std::string key, std::integral auto value) {
    return set(std::move(key), Value(static_cast<int64_t>(value)));
  }

  const std::string& kind() const { return std::get<std::string>(fields_.front().second); }
  bool has(std::string_view key) const;
  /// 0 or empty where the field is missing or of another type.
  double number(std::string_view key) const;
  std::string text(std::string_view key) const;
  int64_t whole(std::string_view key) const;

  /// One line, without its end.
  std::string to_json() const;
  /// Nothing unless the line is a JSON object with an "event".
  static std::optional<Event> from_json(std::string_view line);

 private:
  const Value& value(std::string_view key) const;

  std::vector<std::pair<std::string, Value>> fields_;
};

}  // namespace raylite
