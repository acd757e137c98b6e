#pragma once

#include <map>
#include <string_view>

namespace raylite {

/// The REPL's prelude, the dashboard's page and the completion scripts, by file name. The build generates it.
const std::map<std::string_view, std::string_view>& cli_files();

}  // namespace raylite
