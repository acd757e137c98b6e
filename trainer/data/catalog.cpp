#include "trainer/data/catalog.hpp"

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/wire/codec.hpp"

namespace raylite::data {
namespace {

template <class T>
std::string_view bytes_in(std::span<const T> array) {
  return {reinterpret_cast<const char*>(array.data()), array.size_bytes()};
}

template <class T>
std::span<const T> take_array(std::string_view& bytes) {
  const auto count = take_front<uint64_t>(bytes);
  const std::span array(reinterpret_cast<const T*>(bytes.data()), count);
  bytes = bytes.substr(array.size_bytes());
  return array;
}

}  // namespace

uint32_t Catalog::Builder::add(const store::Blob& file) {
  file_ends_.push_back(files_.append(wire::encode(file)).size());
  return static_cast<uint32_t>(file_ends_.size() - 1);
}

std::string Catalog::Builder::encode() const {
  std::string bytes;
  bytes.append(bytes_of(uint64_t{entries_.size()})).append(bytes_in<Entry>(entries_));
  bytes.append(bytes_of(uint64_t{file_ends_.size()})).append(bytes_in<uint64_t>(file_ends_));
  return bytes.append(files_);
}

Catalog::Catalog(const fs::path& encoded)
    : mapping_(Buffer::view_of(encoded)), files_(bytes_in<char>(mapping_.as<char>())) {
  entries_ = take_array<Entry>(files_);
  file_ends_ = take_array<uint64_t>(files_);
}

store::Blob Catalog::file(size_t index) const {
  const size_t start = index == 0 ? 0 : file_ends_[index - 1];
  return wire::decode<store::Blob>(files_.substr(start, file_ends_[index] - start));
}

std::string Catalog::fingerprint() const { return raylite::fingerprint(bytes_in(entries_)); }

}  // namespace raylite::data
