#include "trainer/data/idx.hpp"

#include <endian.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::data {
namespace {

constexpr uint8_t unsigned_byte = 0x08;
/// The most that deflate can shrink anything.
constexpr double max_compression = 1032;

class IdxReader {
 public:
  explicit IdxReader(const NamedFile& file) : name_(file.name), file_(file) {
    std::array<uint8_t, 4> magic{};
    read(magic.data(), magic.size());
    const auto [zero, another_zero, type, dimensions] = magic;
    if (zero != 0 || another_zero != 0 || dimensions == 0) throw Error("{} is not an IDX file", name_);
    if (type != unsigned_byte) throw Error("{} holds IDX type {:#04x}; only unsigned bytes are supported", name_, type);

    double claimed = 1;
    for (uint32_t length = 0; shape_.size() < dimensions; shape_.push_back(static_cast<int>(be32toh(length)))) {
      read(&length, sizeof length);
      claimed *= be32toh(length);
      if (be32toh(length) > INT32_MAX) throw Error("{} is not an IDX file: one of its lengths is negative", name_);
    }
    if (claimed == 0) throw Error("{} holds no samples", name_);
    if (claimed > max_compression * static_cast<double>(fs::file_size(file.path))) throw cut_short();
    bytes_ = static_cast<size_t>(claimed);
  }

  const std::vector<int>& shape() const { return shape_; }

  Buffer read_content() {
    Buffer content(bytes_);
    read(content.data(), bytes_);
    if (char beyond = 0; file_.read(&beyond, 1) > 0) throw Error("{} is longer than its header says", name_);
    return content;
  }

 private:
  Error cut_short() const { return Error("{} is cut short", name_); }

  void read(void* destination, size_t bytes) {
    if (file_.read(destination, bytes) < bytes) throw cut_short();
  }

  std::string name_;
  GzipReader file_;
  std::vector<int> shape_;
  size_t bytes_ = 0;
};

std::string replace_last(std::string text, std::string_view old, std::string_view with) {
  if (const size_t at = text.rfind(old); at != std::string::npos) text.replace(at, old.size(), with);
  return text;
}

fs::path require_idx_file(const fs::path& file) {
  if (fs::path found = find_idx_file(file); !found.empty()) return found;
  if (!fs::is_directory(file.parent_path())) throw UsageError("there is no folder {}", file.parent_path().string());
  throw UsageError("there is no file {}", file.string());
}

}  // namespace

LabelledImages read_idx(const NamedFile& images, const NamedFile& labels) {
  IdxReader image_reader(images);
  IdxReader label_reader(labels);
  const auto& shape = image_reader.shape();
  if (shape.size() == 1) throw Error("{} holds labels, not images", images.name);
  if (label_reader.shape().size() != 1) throw Error("{} holds images, not labels", labels.name);
  if (shape[0] != label_reader.shape()[0]) {
    throw Error("{} has {}, but {} has {}", images.name, counted(shape[0], "image"), labels.name,
                counted(label_reader.shape()[0], "label"));
  }
  const Buffer label_bytes = label_reader.read_content();
  const std::span values = label_bytes.as<uint8_t>();
  return {{shape.begin() + 1, shape.end()}, image_reader.read_content(), {values.begin(), values.end()}};
}

int64_t ImageArray::read(size_t index, const ImageFormat& format, std::byte* output) const {
  const std::vector<int>& shape = images_.shape;
  const size_t count = images_.pixels.size() / size();
  if (shape.size() < 2 && count != format.count())
    throw Error("it is a row of {} numbers, not an image of {}", count, format.describe());
  const ImageFormat own =
      shape.size() < 2 ? format : ImageFormat{shape[0], shape[1], static_cast<int>(count / shape[0] / shape[1])};
  convert(images_.pixels.data() + index * count, own, output, format);
  return images_.labels[index];
}

std::string ImageArray::place_of(size_t index) const { return fmt::format("{}, image {}", name_, index + 1); }

fs::path find_idx_file(const fs::path& file) {
  const std::string name = file.filename();
  const std::string unpacked = file.extension() == ".gz" ? file.stem().string() : name;
  // The published files record a name with ".idx", which some tools restore.
  for (const auto& candidate : {name, unpacked, unpacked + ".gz", replace_last(unpacked, "-idx", ".idx")}) {
    if (fs::is_regular_file(file.parent_path() / candidate)) return file.parent_path() / candidate;
  }
  return {};
}

IdxFiles find_idx(const fs::path& images) {
  const fs::path found = require_idx_file(images);
  const std::string name = images.filename();
  if (name.find("images") == std::string::npos) {
    throw UsageError("cannot tell which labels go with {}: its name must have 'images' where theirs has 'labels'",
                     images.string());
  }
  const std::string labels =
      replace_last(replace_last(replace_last(name, "images", "labels"), "idx3", "idx1"), "idx4", "idx1");
  return {found, require_idx_file(images.parent_path() / labels)};
}

}  // namespace raylite::data
