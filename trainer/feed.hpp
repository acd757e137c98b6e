#pragma once

#include "models/replica.hpp"
#include "trainer/data/catalog.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// One set of files, as a replica takes it. Arrays that need no change are read in place, and on a GPU stay there.
class Feed {
 public:
  /// Make it after the replica, which it checks the data against.
  Feed(const Job& job, const store::Blob& catalog, const Replica& replica, const data::Loader::Options& options,
       Device& device);

  size_t size() const { return source_->size(); }
  std::string fingerprint() const;
  bool is_in_place() const { return !loader_; }

  struct Portion {
    Samples& samples;
    std::span<const uint32_t> indices;
  };
  /// Valid while `request` is, and until the next call, which is quick if it asks for `next`.
  Portion take(const data::Request& request, data::Request next);

 private:
  data::Catalog catalog_;
  std::optional<data::LabelledImages> arrays_;
  std::unique_ptr<data::Source> source_;
  Shape input_shape_;
  ElementType type_;
  Device& device_;
  std::optional<data::Loader> loader_;
  std::optional<Samples> samples_;
  std::vector<uint32_t> rows_;
};

/// All of a feed's samples, or some.
class Split {
 public:
  explicit Split(std::shared_ptr<Feed> feed) : feed_(std::move(feed)) {}

  /// Moves that share of the samples to a new split. Which ones depends only on their number.
  Split hold_out(double fraction);

  Feed& feed() const { return *feed_; }
  size_t size() const { return members_.empty() ? feed_->size() : members_.size(); }

  /// The feed's samples at those places in this split.
  std::vector<uint32_t> samples_at(std::vector<uint32_t> places) const;

 private:
  std::shared_ptr<Feed> feed_;
  std::vector<uint32_t> members_;
};

}  // namespace raylite::trainer
