#include "trainer/data/image_folder.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/data/codecs.hpp"

namespace raylite::data {
namespace {

/// As macOS, Windows and Jupyter leave them.
bool is_clutter(const fs::path& path) {
  return path.filename().string().starts_with('.') || path.filename() == "__MACOSX";
}

bool is_named_as_image(const fs::path& file) {
  constexpr std::array<std::string_view, 5> extensions{".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
  return std::ranges::count(extensions, lower_case(file.extension())) > 0;
}

}  // namespace

std::vector<std::string> classes_in(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw UsageError("there is no folder {}", folder.string());
  std::vector<std::string> classes;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !is_clutter(entry)) classes.push_back(entry.path().filename());
  }
  if (classes.empty())
    throw UsageError("{} must hold a subfolder of images for each class, and holds none", folder.string());
  std::ranges::sort(classes);
  return classes;
}

std::vector<fs::path> images_in(const fs::path& folder, std::vector<fs::path>& skipped) {
  std::vector<fs::path> images;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
       entry != end; ++entry) {
    if (!entry->is_directory()) (is_named_as_image(*entry) && !is_clutter(*entry) ? images : skipped).push_back(*entry);
    if (is_clutter(*entry)) entry.disable_recursion_pending();
  }
  std::ranges::sort(images, {}, [](const fs::path& path) -> const std::string& { return path.native(); });
  return images;
}

void report_skipped(const fs::path& folder, const std::vector<fs::path>& skipped, std::string_view wanted) {
  if (skipped.empty()) return;
  log::info("skipped {} in {}, such as {}; only {} are read", counted(skipped.size(), "file"), folder.string(),
            std::ranges::min(skipped).lexically_relative(folder).string(), wanted);
}

Catalog::Builder list_images(const fs::path& folder, const std::vector<std::string>& classes,
                             const std::string& origin) {
  Catalog::Builder catalog;
  std::vector<fs::path> skipped;
  for (const std::string& name : classes_in(folder)) {
    const auto label = std::ranges::find(classes, name);
    if (label == classes.end())
      throw UsageError("{} is not a class of the training data; {}", (folder / name).string(), suggest(name, classes));
    const size_t skipped_before = skipped.size();
    const auto images = images_in(folder / name, skipped);
    if (images.empty() && !std::ranges::all_of(std::span(skipped).subspan(skipped_before), is_clutter)) {
      throw UsageError("{} holds files, but no JPEG or PNG", (folder / name).string());
    }
    if (images.empty()) log::warning("{} holds no images", (folder / name).string());
    for (const fs::path& image : images) {
      const auto file = store::Blob::of(image, origin);
      catalog.add({.length = static_cast<uint32_t>(file.size),
                   .file = catalog.add(file),
                   .number = static_cast<uint32_t>(label - classes.begin())});
    }
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.is_directory()) skipped.push_back(entry);
  }
  report_skipped(folder, skipped, "JPEG and PNG files in subfolders");
  return catalog;
}

int64_t ImageFiles::read(size_t index, const ImageFormat& format, std::byte* output) const {
  decode_image(read_file(store_.fetch(catalog_.file(index)), max_sample_bytes), format, output);
  return catalog_.entries()[index].number;
}

}  // namespace raylite::data
