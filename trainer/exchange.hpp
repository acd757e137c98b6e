#pragma once

#include "models/replica.hpp"
#include "trainer/reports/timekeeper.hpp"

namespace raylite::trainer {

/// How the ranks' gradients become new weights. One lasts for one generation of the group.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Whether `take_step` needs the other ranks' samples too, to know which rows of the tables they touch.
  virtual bool needs_whole_step() const = 0;
  /// Whether `take_step` may return before the other ranks have taken that step.
  virtual bool runs_ahead() const { return false; }

  virtual void take_step(Samples& samples, const Batch& batch, const std::vector<float>& learning_rates) = 0;

  /// Waits until all ranks have taken this one's steps. The replica then has their scores and their count.
  virtual void settle() {}

  enum class Depth : uint8_t { weights, all };
  /// After that, brings the replica's weights, or all its state, up to date.
  virtual void refresh(Depth) {}
};

/// Every rank sums all gradients, and makes the same update.
class Allreduce final : public Exchange {
 public:
  Allreduce(Rank& rank, Replica& replica, Timekeeper& time)
      : group_(rank.collectives()), replica_(replica), time_(time) {}

  bool needs_whole_step() const override { return replica_.touched().most_values() > 0; }

  void take_step(Samples& samples, const Batch& batch, const std::vector<float>& learning_rates) override {
    std::vector<collectives::Group::Pending<void>> reducing;
    replica_.touch(samples);
    replica_.compute_gradients(samples, batch, [&](Elements bucket) {
      time_.during(Activity::communication, "allreduce", [&] {
        if (bucket.device->is_host()) return group_.allreduce(bucket);  // No core is free to do it in the background.
        reducing.push_back(group_.start([this, bucket] { group_.allreduce(bucket); }));
      });
    });
    for (auto& bucket : reducing) bucket.get();
    replica_.apply(learning_rates);
  }

 private:
  collectives::Group& group_;
  Replica& replica_;
  Timekeeper& time_;
};

}  // namespace raylite::trainer
