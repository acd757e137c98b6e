#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace raylite {

/// The built-in jobs, models and sample data, by file name. The build generates its definition.
const std::map<std::string_view, std::string_view>& builtin_files();

inline const std::vector<std::string> builtin_model_names{"mnist-cnn", "resnet20", "wide-deep"};

/// The names, without it, of those with this extension.
inline std::vector<std::string> builtin_names(std::string_view extension) {
  std::vector<std::string> names;
  for (const auto& [name, content] : builtin_files()) {
    if (name.ends_with(extension)) names.emplace_back(name.substr(0, name.size() - extension.size()));
  }
  return names;
}

}  // namespace raylite
