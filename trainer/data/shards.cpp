#include "trainer/data/shards.hpp"

#include <glob.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/data/image_folder.hpp"

namespace raylite::data {

std::vector<fs::path> find_shards(const fs::path& folder, const std::string& pattern, std::string_view kind,
                                  const std::function<bool(const fs::path&)>& suit) {
  const fs::path whole = (folder / pattern).lexically_normal();
  std::vector<fs::path> shards;
  if (fs::is_directory(whole)) {
    std::vector<fs::path> skipped;
    for (const auto& entry : fs::directory_iterator(whole)) {
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      if (entry.is_directory() && !is_hidden)
        log::warning("{} is not read; a glob such as */* reaches into subfolders", entry.path().string());
      if (entry.is_directory()) continue;
      (!is_hidden && suit(entry) ? shards : skipped).push_back(entry);
    }
    report_skipped(whole, skipped, fmt::format("{} files", kind));
  } else if (fs::exists(whole)) {
    shards = {whole};
  } else {
    std::string literal = folder;
    for (const std::string_view escaped : {"\\\\", "\\*", "\\?", "\\["})
      literal = replace_all(literal, escaped.substr(1), escaped);
    glob_t found{};
    glob((fs::path(literal) / pattern).c_str(), 0, nullptr, &found);
    shards.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  if (shards.empty()) throw UsageError("there is no {} file at {}", kind, whole.string());
  std::ranges::sort(shards);
  return shards;
}

}  // namespace raylite::data
