#pragma once

#include "models/replica.hpp"
#include "scheduler/store/blob.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/data/table.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// One set of files, as a replica takes it.
class Feed {
 public:
  virtual ~Feed() = default;

  virtual size_t size() const = 0;
  virtual std::string fingerprint() const = 0;
  /// Whether it has work to do for a batch that is worth starting early.
  virtual bool reads_ahead() const = 0;
  /// Null for images.
  virtual const data::Table* table() const { return nullptr; }

  struct Portion {
    Samples& samples;
    std::span<const uint32_t> indices;
  };
  /// Valid while `request` is, and until the next call, which is quick if it asks for `next`.
  virtual Portion take(const data::Request& request, data::Request next) = 0;
};

/// Make it after the replica, which it checks the data against.
std::unique_ptr<Feed> feed_of_images(const Job& job, const store::Blob& catalog, const Replica& replica,
                                     const data::Loader::Options& options, Device& device);

std::unique_ptr<Feed> feed_of_rows(const fs::path& encoded, const data::RowLayout& layout, Device& device);

}  // namespace raylite::trainer
