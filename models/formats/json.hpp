#pragma once

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace raylite {

using Json = nlohmann::ordered_json;

/// Copying or printing a value recurses, so its depth is limited.
inline Json parse_json(std::string_view text) {
  static constexpr int max_depth = 64;
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > max_depth) throw Error("its JSON is nested more than {} deep", max_depth);
    return true;
  });
}

}  // namespace raylite
