#pragma once

#include <memory>

#include "base/files.hpp"

struct gzFile_s;

namespace raylite::data {

/// A file to read, and what errors call it. They differ where it is a copy of another node's.
struct NamedFile {
  fs::path path;
  std::string name = path;
};

/// Reads a file from its start, unpacking it if it is gzipped.
class GzipReader {
 public:
  explicit GzipReader(const NamedFile& file);

  /// Fewer only at the end, where it also compares the checksum.
  size_t read(void* destination, size_t bytes);
  std::string read(size_t bytes);

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace raylite::data
