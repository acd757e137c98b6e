// A record is its length, that length's checksum, the payload, and the payload's checksum.

#include "trainer/data/tfrecord.hpp"

#include <fcntl.h>
#include <glob.h>
#include <isa-l/crc.h>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "trainer/data/example.hpp"
#include "trainer/data/gzip.hpp"
#include "trainer/data/image_folder.hpp"

namespace raylite::data {
namespace {

constexpr size_t header_bytes = 12;
constexpr size_t footer_bytes = 4;

uint32_t checksum(std::string_view bytes) {
  const uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data())), static_cast<int>(bytes.size()), ~0U);
  return std::rotr(crc, 15) + 0xa282ead8;
}

std::optional<uint64_t> length_in(std::string_view header) {
  if (header.size() < header_bytes || bytes_of(checksum(header.substr(0, 8))) != header.substr(8, 4))
    return std::nullopt;
  return take_front<uint64_t>(header);
}

/// A gzipped file cannot be read from the middle, so each node unpacks it once.
File open_shard(const store::Blob& shard, const store::Store& store) {
  File file(store.fetch(shard), O_RDONLY);
  if (const std::string start = file.read_at(0, header_bytes); length_in(start) || !start.starts_with("\x1F\x8B"))
    return file;
  const auto unpack = [&](PendingFile& copy) {
    GzipReader reader({file.path(), shard.path});
    for (std::string chunk; !(chunk = reader.read(1 << 20)).empty();) copy.write(chunk);
  };
  return {store.derive(shard, "unpacked", unpack), O_RDONLY};
}

bool looks_like_records(const fs::path& file) {
  return lower_case(file.filename()).find("tfrec") != std::string::npos ||
         length_in(GzipReader({file}).read(header_bytes));
}

std::vector<fs::path> find_shards(const fs::path& folder, const std::string& pattern) {
  const fs::path whole = (folder / pattern).lexically_normal();
  std::vector<fs::path> shards;
  if (fs::is_directory(whole)) {
    std::vector<fs::path> skipped;
    for (const auto& entry : fs::directory_iterator(whole)) {
      if (entry.is_directory()) continue;
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      (!is_hidden && looks_like_records(entry) ? shards : skipped).push_back(entry);
    }
    report_skipped(whole, skipped, "TFRecord files");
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
  if (shards.empty()) throw UsageError("there is no TFRecord file at {}", whole.string());
  std::ranges::sort(shards);
  return shards;
}

/// Reads only what lies between the payloads.
void list_shard(const store::Blob& shard, const File& file, Catalog::Builder& catalog) {
  Catalog::Entry entry{.file = catalog.add(shard)};
  for (std::string header = file.read_at(0, header_bytes); !header.empty();
       entry.offset += entry.length + footer_bytes) {
    const auto fail = [&](std::string_view why) {
      return Error("{}, record {} at byte {}: {}", shard.path, entry.number, entry.offset, why);
    };
    ++entry.number;
    const auto length = length_in(header);
    if (!length && entry.offset == 0) throw Error("{} is not a TFRecord file", shard.path);
    if (!length) throw fail(header.size() < header_bytes ? "it is cut short" : "its length is damaged");
    if (*length > max_sample_bytes) throw fail("it is over the limit of 1 GiB");
    const std::string between = file.read_at(entry.offset + header_bytes + *length, footer_bytes + header_bytes);
    if (between.size() < footer_bytes) throw fail("it is cut short");
    std::string_view rest = between;
    entry = {entry.offset + header_bytes, static_cast<uint32_t>(*length), entry.file, entry.number,
             take_front<uint32_t>(rest)};
    catalog.add(entry);
    header = rest;
  }
}

}  // namespace

Catalog::Builder list_records(const fs::path& folder, const std::string& pattern, const store::Store& store,
                              const std::string& origin) {
  Catalog::Builder catalog;
  for (const fs::path& path : find_shards(folder, pattern)) {
    const auto shard = store::Blob::of(path, origin);
    list_shard(shard, open_shard(shard, store), catalog);
  }
  return catalog;
}

std::string frame_record(std::string_view payload) {
  std::string record(bytes_of(uint64_t{payload.size()}));
  return record.append(bytes_of(checksum(record))).append(payload).append(bytes_of(checksum(payload)));
}

Records::Records(const Catalog& catalog, store::Store store, std::string image_key, std::string label_key)
    : catalog_(catalog),
      store_(std::move(store)),
      image_key_(std::move(image_key)),
      label_key_(std::move(label_key)),
      shards_(catalog.file_count()) {}

std::string Records::payload(size_t index) const {
  const Catalog::Entry& entry = catalog_.entries()[index];
  Shard& shard = shards_[entry.file];
  std::unique_lock lock(shard.opening);
  const File& file = shard.file ? *shard.file : shard.file.emplace(open_shard(catalog_.file(entry.file), store_));
  lock.unlock();
  std::string bytes = file.read_at(entry.offset, entry.length);
  if (checksum(bytes) != entry.checksum) throw Error("it is damaged, or has changed: its checksum differs");
  return bytes;
}

int64_t Records::read(size_t index, const ImageFormat& format, std::byte* output) const {
  const std::string bytes = payload(index);
  const Example example(bytes);
  example.read_image(image_key_, format, output);
  return example.label(label_key_);
}

std::string Records::place_of(size_t index) const {
  const Catalog::Entry& entry = catalog_.entries()[index];
  return fmt::format("{}, record {} at byte {}", catalog_.file(entry.file).path, entry.number,
                     entry.offset - header_bytes);
}

ElementType Records::image_type(const ImageFormat& format) const {
  return blaming(place_of(0), [&] { return Example(payload(0)).image_type(image_key_, format); });
}

int64_t Records::largest_label() const {
  int64_t largest = 0;
  for (size_t index = 0; index < size(); ++index)
    largest = std::max(largest, blaming(place_of(index), [&] { return Example(payload(index)).label(label_key_); }));
  return largest;
}

}  // namespace raylite::data
