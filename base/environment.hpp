#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace raylite {

/// An empty variable counts as unset.
std::optional<std::string> environment_variable(const char* name);

/// One that understands escape sequences.
bool is_terminal(int fd);

/// The folder that `variable` names, or else raylite's own under an XDG base folder.
fs::path user_folder(const char* variable, const char* xdg_variable, const char* xdg_default);

fs::path this_executable();

/// One of raylite's own programs or modules: beside this program, or else where raylite was installed or built.
std::optional<fs::path> find_installed_file(std::string_view name);
fs::path installed_file(std::string_view name);

}  // namespace raylite
