#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace raylite::cli {

using Json = nlohmann::ordered_json;

void print_json(const Json& value);

/// Aligns the columns. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace raylite::cli
