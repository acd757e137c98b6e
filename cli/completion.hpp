#pragma once

#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace raylite::cli {

int print_completion(const std::string& shell);

/// For those scripts: prints what the last of the words may become. Where there is nothing, they offer files.
int complete(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace raylite::cli
