// A record is its length, that length's checksum, the payload, and the payload's checksum.

#include "trainer/data/tfrecord.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <isa-l/crc.h>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "trainer/data/example.hpp"
#include "trainer/data/gzip.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/shards.hpp"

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
  const std::string name = lower_case(file.filename());
  return name.find("tfrec") != std::string::npos || fnmatch("*[0-9]-of-[0-9]*", name.c_str(), 0) == 0 ||
         length_in(GzipReader({file}).read(header_bytes));
}

/// `header` must not be empty.
uint64_t checked_length(std::string_view header, bool is_first) {
  const auto length = length_in(header);
  if (!length && is_first) throw Error("it is not a TFRecord file");
  if (!length) throw Error("{}", header.size() < header_bytes ? "it is cut short" : "its length is damaged");
  if (*length > max_sample_bytes) throw Error("it is over the limit of 1 GiB");
  return *length;
}

std::string place_of_record(const std::string& file, uint64_t number, uint64_t offset) {
  return fmt::format("{}, record {} at byte {}", file, number, offset);
}

/// Reads only what lies between the payloads.
void list_shard(const store::Blob& shard, const File& file, Catalog::Builder& catalog) {
  Catalog::Entry entry{.file = catalog.add(shard)};
  try {
    for (std::string header = file.read_at(0, header_bytes); !header.empty();
         entry.offset += entry.length + footer_bytes) {
      const uint64_t length = checked_length(header, ++entry.number == 1);
      const std::string between = file.read_at(entry.offset + header_bytes + length, footer_bytes + header_bytes);
      if (between.size() < footer_bytes) throw Error("it is cut short");
      std::string_view rest = between;
      entry = {entry.offset + header_bytes, static_cast<uint32_t>(length), entry.file, entry.number,
               take_front<uint32_t>(rest)};
      catalog.add(entry);
      header = rest;
    }
  } catch (const Error& error) {
    throw Error("{}: {}", place_of_record(shard.path, entry.number, entry.offset), error.what());
  }
}

}  // namespace

std::vector<fs::path> find_record_files(const fs::path& folder, const std::string& pattern) {
  return find_shards(folder, pattern, "TFRecord", looks_like_records);
}

void for_each_record(const fs::path& file, const std::function<bool(std::string_view)>& take) {
  GzipReader reader({file});
  uint64_t number = 1;
  uint64_t offset = 0;
  try {
    for (std::string header; !(header = reader.read(header_bytes)).empty(); ++number) {
      const uint64_t length = checked_length(header, number == 1);
      const std::string rest = reader.read(length + footer_bytes);
      if (rest.size() < length + footer_bytes) throw Error("it is cut short");
      const std::string_view payload(rest.data(), length);
      if (!rest.ends_with(bytes_of(checksum(payload)))) throw Error("it is damaged: its checksum differs");
      if (!take(payload)) return;
      offset += header_bytes + rest.size();
    }
  } catch (const Error& error) {
    throw Error("{}: {}", place_of_record(file, number, offset), error.what());
  }
}

Catalog::Builder list_records(const fs::path& folder, const std::string& pattern, const store::Store& store,
                              const std::string& origin) {
  Catalog::Builder catalog;
  for (const fs::path& path : find_record_files(folder, pattern)) {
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
  return place_of_record(catalog_.file(entry.file).path, entry.number, entry.offset - header_bytes);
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
