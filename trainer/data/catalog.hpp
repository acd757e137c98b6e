#pragma once

#include "base/device/buffer.hpp"
#include "scheduler/store/blob.hpp"

namespace raylite::data {

/// Where each sample of a data set lies. The driver makes it once, and workers map it, so it stays small in memory.
class Catalog {
 public:
  struct Entry {
    uint64_t offset = 0;  ///< Of a record, in its file once unpacked.
    uint32_t length = 0;
    uint32_t file = 0;
    uint32_t number = 0;  ///< Of a record in its file, from 1. An image file's label.
    uint32_t checksum = 0;
  };

  class Builder {
   public:
    /// Returns its index.
    uint32_t add(const store::Blob& file);
    void add(const Entry& entry) { entries_.push_back(entry); }
    size_t size() const { return entries_.size(); }
    std::string encode() const;

   private:
    std::vector<Entry> entries_;
    std::vector<uint64_t> file_ends_;
    std::string files_;
  };

  explicit Catalog(const fs::path& encoded);

  std::span<const Entry> entries() const { return entries_; }
  size_t file_count() const { return file_ends_.size(); }
  store::Blob file(size_t index) const;

  /// The same wherever the files are moved.
  std::string fingerprint() const;

 private:
  Buffer mapping_;
  std::span<const Entry> entries_;
  std::span<const uint64_t> file_ends_;
  std::string_view files_;
};

}  // namespace raylite::data
