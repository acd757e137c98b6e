#pragma once

#include <string>
#include <vector>

#include "base/device/buffer.hpp"
#include "base/files.hpp"

namespace raylite::data {

/// A file to read, and what errors call it. They differ where it is a copy of another node's.
struct NamedFile {
  fs::path path;
  std::string name = path;
};

struct LabelledImages {
  std::vector<int> shape;  ///< Of one image.
  Buffer pixels;
  std::vector<int32_t> labels;
};

/// Reads MNIST's format, gzipped or not.
LabelledImages read_idx(const NamedFile& images, const NamedFile& labels);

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
