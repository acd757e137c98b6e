#include "base/environment.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace raylite {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

fs::path user_folder(const char* variable, const char* xdg_variable, const char* xdg_default) {
  if (const auto folder = environment_variable(variable)) return fs::absolute(*folder);
  if (const auto folder = environment_variable(xdg_variable)) return fs::absolute(*folder) / "raylite";
  if (const auto home = environment_variable("HOME")) return fs::absolute(*home) / xdg_default / "raylite";
  throw UsageError("HOME is not set, so set {} to a folder for raylite", variable);
}

fs::path this_executable() { return fs::read_symlink("/proc/self/exe"); }

fs::path installed_file(std::string_view name) {
  const fs::path beside = this_executable().parent_path();
  for (const fs::path& folder : {beside, fs::path(RAYLITE_BUILD_FOLDER)}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw Error("{} is missing from {}", name, beside.string());
}

}  // namespace raylite
