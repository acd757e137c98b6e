#include "cli/output.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace raylite::cli {

void print_json(const Json& value) { print_line(value.dump(-1, ' ', false, Json::error_handler_t::replace)); }

void print_table(const std::vector<std::vector<std::string>>& rows) { print_line(trim(aligned(rows))); }

}  // namespace raylite::cli
