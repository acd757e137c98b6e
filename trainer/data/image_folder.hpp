#pragma once

#include "scheduler/store/store.hpp"
#include "trainer/data/catalog.hpp"
#include "trainer/data/source.hpp"

/// A folder with a subfolder of JPEG and PNG files for each class.
namespace raylite::data {

/// The subfolders' names, in order.
std::vector<std::string> classes_in(const fs::path& folder);

/// The images at any depth, in order. Other files are added to `skipped`.
std::vector<fs::path> images_in(const fs::path& folder, std::vector<fs::path>& skipped);

/// Says how many there are.
void report_skipped(const fs::path& folder, const std::vector<fs::path>& skipped, std::string_view wanted);

/// `origin` is this node's address.
Catalog::Builder list_images(const fs::path& folder, const std::vector<std::string>& classes,
                             const std::string& origin);

class ImageFiles final : public Source {
 public:
  ImageFiles(const Catalog& catalog, store::Store store) : catalog_(catalog), store_(std::move(store)) {}

  size_t size() const override { return catalog_.entries().size(); }
  int64_t read(size_t index, const ImageFormat& format, std::byte* output) const override;
  std::string place_of(size_t index) const override { return catalog_.file(index).path; }

 private:
  const Catalog& catalog_;
  store::Store store_;
};

/// The most that an image file or a record may hold.
inline constexpr size_t max_sample_bytes = 1 << 30;

}  // namespace raylite::data
