#include "base/environment.hpp"

#include <unistd.h>
#include <cstdlib>

#include "base/error.hpp"

namespace raylite {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_terminal(int fd) { return isatty(fd) != 0 && environment_variable("TERM") != "dumb"; }

fs::path user_folder(const char* variable, const char* xdg_variable, const char* xdg_default) {
  if (const auto folder = environment_variable(variable)) return fs::absolute(*folder);
  if (const auto folder = environment_variable(xdg_variable)) return fs::absolute(*folder) / "raylite";
  if (const auto home = environment_variable("HOME")) return fs::absolute(*home) / xdg_default / "raylite";
  throw UsageError("HOME is not set, so set {} to a folder for raylite", variable);
}

fs::path this_executable() { return fs::read_symlink("/proc/self/exe"); }

std::optional<fs::path> find_installed_file(std::string_view name) {
  // All come from one folder, so that an installed raylite never mixes in files from the tree that it was built in.
  const fs::path beside = this_executable().parent_path();
  const fs::path built = RAYLITE_BUILD_FOLDER;
  const fs::path installed = RAYLITE_INSTALL_FOLDER;
  std::error_code out_of_reach;
  for (const fs::path& folder : {beside, beside.string().starts_with(built.string()) ? built : installed, built}) {
    if (fs::exists(folder / "raylite-node", out_of_reach))
      return fs::exists(folder / name) ? std::optional(folder / name) : std::nullopt;
  }
  return std::nullopt;
}

fs::path installed_file(std::string_view name) {
  if (auto file = find_installed_file(name)) return *file;
  throw Error("{} is missing from {}", name, this_executable().parent_path().string());
}

}  // namespace raylite
