#pragma once

#include "trainer/feed.hpp"

namespace raylite::trainer {

/// All of a feed's samples, or some.
class Split {
 public:
  explicit Split(std::shared_ptr<Feed> feed) : feed_(std::move(feed)) {}

  /// Moves that share of the samples, or of a table's groups, to a new split. The seed has no part in which.
  Split hold_out(double fraction, bool by_group);

  Feed& feed() const { return *feed_; }
  size_t size() const { return members_.empty() ? feed_->size() : members_.size(); }

  /// The feed's sample at that place in this split.
  uint32_t sample_at(size_t place) const { return members_.empty() ? place : members_[place]; }
  std::vector<uint32_t> samples_at(std::vector<uint32_t> places) const;

 private:
  std::shared_ptr<Feed> feed_;
  std::vector<uint32_t> members_;
};

}  // namespace raylite::trainer
