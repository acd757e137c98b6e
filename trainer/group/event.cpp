#include "trainer/group/event.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/overloaded.hpp"

namespace raylite {

using Json = nlohmann::ordered_json;

Event::Event(std::string kind) { set("event", std::move(kind)).set("time", unix_seconds()); }

Event& Event::set(std::string key, Value value) {
  const auto field = std::ranges::find(fields_, key, [](const auto& entry) { return entry.first; });
  if (field == fields_.end()) {
    fields_.emplace_back(std::move(key), std::move(value));
  } else {
    field->second = std::move(value);
  }
  return *this;
}

Event& Event::erase(std::string_view key) {
  std::erase_if(fields_, [&](const auto& entry) { return entry.first == key; });
  return *this;
}

const Event::Value& Event::value(std::string_view key) const {
  static const Value missing;
  const auto field = std::ranges::find_if(fields_, [&](const auto& entry) { return entry.first == key; });
  return field == fields_.end() ? missing : field->second;
}

bool Event::has(std::string_view key) const { return !std::holds_alternative<std::monostate>(value(key)); }

double Event::number(std::string_view key) const {
  return std::visit(Overloaded{[](int64_t whole) { return static_cast<double>(whole); },
                               [](double real) { return real; }, [](const auto&) { return 0.0; }},
                    value(key));
}

int64_t Event::whole(std::string_view key) const {
  const auto* whole = std::get_if<int64_t>(&value(key));
  return whole == nullptr ? 0 : *whole;
}

std::string Event::text(std::string_view key) const {
  const auto* text = std::get_if<std::string>(&value(key));
  return text == nullptr ? "" : *text;
}

std::string Event::to_json() const {
  Json object;
  for (const auto& [key, value] : fields_) {
    object[key] = std::visit(
        Overloaded{[](std::monostate) { return Json(); }, [](const auto& present) { return Json(present); }}, value);
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Event> Event::from_json(std::string_view line) {
  const Json object = Json::parse(line, nullptr, false);
  if (!object.is_object() || !object.contains("event") || !object["event"].is_string()) return std::nullopt;
  Event event(object["event"]);
  for (const auto& [key, value] : object.items()) {
    if (value.is_number_integer()) event.set(key, value.get<int64_t>());
    if (value.is_number_float()) event.set(key, value.get<double>());
    if (value.is_string()) event.set(key, value.get<std::string>());
    if (value.is_null()) event.set(key, Value());
  }
  return event;
}

}  // namespace raylite
