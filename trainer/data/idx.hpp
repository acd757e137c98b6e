#pragma once

#include <string>
#include <vector>

#include "base/device/buffer.hpp"
#include "trainer/data/gzip.hpp"
#include "trainer/data/source.hpp"

namespace raylite::data {

struct LabelledImages {
  std::vector<int> shape;  ///< Of one image.
  Buffer pixels;
  std::vector<int32_t> labels;
};

/// Reads MNIST's format, gzipped or not.
LabelledImages read_idx(const NamedFile& images, const NamedFile& labels);

/// For resizing or augmenting them.
class ImageArray final : public Source {
 public:
  ImageArray(const LabelledImages& images, std::string name) : images_(images), name_(std::move(name)) {}

  size_t size() const override { return images_.labels.size(); }
  int64_t read(size_t index, const ImageFormat& format, std::byte* output) const override;
  std::string place_of(size_t index) const override;

 private:
  const LabelledImages& images_;
  std::string name_;
};

struct IdxFiles {
  fs::path images;
  fs::path labels;
};

/// Finds the images file and the labels beside it, also under the names that unpacking gives them.
IdxFiles find_idx(const fs::path& images);

inline LabelledImages read_idx(const fs::path& images) {
  const IdxFiles files = find_idx(images);
  return read_idx({files.images}, {files.labels});
}

/// `file`, or the same unpacked. Empty if there is neither.
fs::path find_idx_file(const fs::path& file);

}  // namespace raylite::data
