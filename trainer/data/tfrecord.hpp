#pragma once

#include <mutex>

#include "scheduler/store/store.hpp"
#include "trainer/data/catalog.hpp"
#include "trainer/data/source.hpp"

namespace raylite::data {

std::vector<fs::path> find_record_files(const fs::path& folder, const std::string& pattern);

/// Reads a file from its start, while `take` returns true. An error, of `take`'s too, names the record.
void for_each_record(const fs::path& file, const std::function<bool(std::string_view payload)>& take);

/// Finds the records in a file, a folder or a glob. `origin` is this node's address.
Catalog::Builder list_records(const fs::path& folder, const std::string& pattern, const store::Store& store,
                              const std::string& origin);

/// One record as a TFRecord file holds it.
std::string frame_record(std::string_view payload);

class Records final : public Source {
 public:
  Records(const Catalog& catalog, store::Store store, std::string image_key, std::string label_key);

  size_t size() const override { return catalog_.entries().size(); }
  int64_t read(size_t index, const ImageFormat& format, std::byte* output) const override;
  std::string place_of(size_t index) const override;

  // These two name the place in their errors.
  ElementType image_type(const ImageFormat& format) const;
  int64_t largest_label() const;

 private:
  /// With its checksum verified.
  std::string payload(size_t index) const;

  /// It stays open, so that it can be read even once the store has dropped its copy.
  struct Shard {
    std::mutex opening;
    std::optional<File> file;
  };

  const Catalog& catalog_;
  store::Store store_;
  std::string image_key_;
  std::string label_key_;
  mutable std::vector<Shard> shards_;
};

}  // namespace raylite::data
