#include "models/formats/zip.hpp"

#include <zip.h>

#include <memory>

#include "base/error.hpp"

namespace raylite {
namespace {

std::unique_ptr<zip_t, void (*)(zip_t*)> open_zip(const fs::path& archive, int flags) {
  int code = 0;
  if (zip_t* zip = zip_open(archive.c_str(), flags, &code)) return {zip, zip_discard};
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  const bool is_of_contents = code != ZIP_ER_NOENT && zip_error_system_type(&error) != ZIP_ET_SYS;
  zip_error_fini(&error);
  throw Error("{}", flags == ZIP_RDONLY && is_of_contents ? "it is damaged or cut short" : reason);
}

}  // namespace

std::string read_from_zip(const fs::path& archive, const std::string& member, size_t max_bytes) {
  const auto zip = open_zip(archive, ZIP_RDONLY);
  zip_stat_t status;
  if (zip_stat(zip.get(), member.c_str(), 0, &status) != 0) throw Error("it holds no {}", member);
  if (status.size > max_bytes) throw Error("its {} is over the limit of {} bytes", member, max_bytes);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(zip.get(), member.c_str(), 0), zip_fclose);
  std::string bytes(status.size, 0);
  char beyond = 0;  // Reading on compares the checksum.
  if (!file || zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(file.get(), &beyond, 1) != 0)
    throw Error("its {} is damaged", member);
  return bytes;
}

void write_zip(const fs::path& archive, const std::map<std::string, std::string>& members) {
  auto zip = open_zip(archive, ZIP_CREATE | ZIP_EXCL);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index =
        zip_file_add(zip.get(), name.c_str(), zip_source_buffer(zip.get(), bytes.data(), bytes.size(), 0), 0);
    if (index < 0 || zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) != 0)
      throw Error("{}", zip_strerror(zip.get()));
  }
  if (zip_close(zip.get()) != 0) throw Error("{}", zip_strerror(zip.get()));
  std::ignore = zip.release();
}

}  // namespace raylite
