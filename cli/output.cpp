#include "cli/output.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace raylite::cli {

std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void print_json(const Json& value) { print_line(to_text(value)); }

void print_table(const std::vector<std::vector<std::string>>& rows) { print_line(trim(aligned(rows))); }

}  // namespace raylite::cli
