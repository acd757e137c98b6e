#include "trainer/data/public_sets.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/data/download.hpp"
#include "trainer/data/idx.hpp"

namespace raylite::data {
namespace {

void verify(const PublicSet::File& file, std::string_view bytes, const std::string& source, std::string_view advice) {
  if (bytes.size() < file.bytes) {
    throw Error("{} is cut short or is the wrong file: it has {} bytes, not {}{}", source, bytes.size(), file.bytes,
                advice);
  }
  if (sha256_hex(bytes) != file.sha256)
    throw Error("{} is not the published file: its SHA-256 differs{}", source, advice);
}

std::vector<std::string> mirrors_of(const PublicSet& set) {
  const auto chosen = environment_variable("RAYLITE_MIRROR");
  if (!chosen) return set.mirrors;
  const std::string root = chosen->substr(0, chosen->find_last_not_of('/') + 1);
  return {fmt::format("{}/{}/", root, set.name), root + "/"};
}

/// A mirror that fails is dropped, so that the other files do not wait for it too.
void download_into(const fs::path& folder, const PublicSet::File& file, std::vector<std::string>& mirrors) {
  std::exception_ptr wrong_file;
  for (;; mirrors.erase(mirrors.begin())) {
    const std::string url = mirrors.front() + file.name;
    try {
      log::info("downloading {}", url);
      const std::string bytes = download(url, file.bytes);
      verify(file, bytes, url, "");
      return write_file(folder / file.name, bytes);
    } catch (const Unavailable&) {
      if (mirrors.size() == 1 && !wrong_file) throw;
    } catch (const Error&) {
      wrong_file = std::current_exception();
    }
    if (mirrors.size() == 1) std::rethrow_exception(wrong_file);
  }
}

}  // namespace

const PublicSet& mnist() {
  static const PublicSet set{
      "mnist",
      {"https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"},
      {{"train-images-idx3-ubyte.gz", 9'912'422, "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"},
       {"train-labels-idx1-ubyte.gz", 28'881, "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"},
       {"t10k-images-idx3-ubyte.gz", 1'648'877, "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"},
       {"t10k-labels-idx1-ubyte.gz", 4'542, "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}}};
  return set;
}

const PublicSet& adult() {
  static const PublicSet set{
      "adult",
      {"https://archive.ics.uci.edu/ml/machine-learning-databases/adult/"},
      {{"adult.data", 3'974'305, "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"},
       {"adult.test", 2'003'153, "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05"}}};
  return set;
}

fs::path fetch(const PublicSet& set) {
  fs::path folder = user_folder("RAYLITE_DATA", "XDG_CACHE_HOME", ".cache") / set.name;
  const auto is_missing = [&](const PublicSet::File& file) { return find_idx_file(folder / file.name).empty(); };
  for (const auto& file : set.files) {
    const fs::path path = folder / file.name;
    if (fs::exists(path)) verify(file, read_file(path), path, "; delete it to download it again");
  }
  if (std::ranges::none_of(set.files, is_missing)) return folder;
  if (environment_variable("RAYLITE_OFFLINE").value_or("0") != "0") {
    throw Unavailable("it is not in {}, and RAYLITE_OFFLINE is set", folder.string());
  }

  make_folder(folder);
  if (FileLock::is_held(folder / ".lock")) log::info("waiting for another job to download {}", set.name);
  const auto lock = FileLock::acquire(folder / ".lock");
  auto mirrors = mirrors_of(set);
  for (const auto& file : set.files) {
    if (is_missing(file)) download_into(folder, file, mirrors);
  }
  return folder;
}

}  // namespace raylite::data
