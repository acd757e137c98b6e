#include "trainer/data/gzip.hpp"

#include <zlib.h>

#include "base/error.hpp"

namespace raylite::data {

GzipReader::GzipReader(const NamedFile& file) : name_(file.name), file_(gzopen(file.path.c_str(), "rbe"), gzclose) {
  if (!file_) throw_errno("cannot open {}", name_);
  gzbuffer(file_.get(), 1 << 18);
}

size_t GzipReader::read(void* destination, size_t bytes) {
  const size_t count = gzfread(destination, 1, bytes, file_.get());
  int code = Z_OK;
  const std::string_view message = gzerror(file_.get(), &code);
  if (code == Z_BUF_ERROR) throw Error("{} is cut short", name_);
  if (code != Z_OK) throw Error("{} is damaged:{}", name_, message.substr(message.rfind(':') + 1));
  return count;
}

std::string GzipReader::read(size_t bytes) {
  std::string text(bytes, 0);
  text.resize(read(text.data(), bytes));
  return text;
}

}  // namespace raylite::data
