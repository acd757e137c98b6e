#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace raylite::cli {

using Json = nlohmann::ordered_json;

/// One line, in which bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value);
void print_json(const Json& value);

/// Aligns the columns. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace raylite::cli
