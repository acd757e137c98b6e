#pragma once

#include "trainer/data/catalog.hpp"
#include "trainer/inputs.hpp"

namespace raylite::trainer {

/// Notices when a job's data changes under it.
class DataWatch {
 public:
  explicit DataWatch(const Inputs& inputs) {
    if (!inputs.encoding_json.empty()) return;  // Tables are read only once.
    for (const auto& split : {std::optional(inputs.train), inputs.validation, inputs.test}) {
      if (split) catalogs_.emplace_back(split->path);
    }
  }

  /// There may be millions of files, so each call looks at the next few.
  std::optional<std::string> changed_file() {
    constexpr size_t per_call = 64;
    looked_at_ += per_call;
    for (const data::Catalog& catalog : catalogs_) {
      for (size_t count = 0; count < std::min(per_call, catalog.file_count()); ++count) {
        if (const store::Blob file = catalog.file((looked_at_ + count) % catalog.file_count()); !file.is_here())
          return file.path;
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<data::Catalog> catalogs_;
  size_t looked_at_ = 0;
};

}  // namespace raylite::trainer
