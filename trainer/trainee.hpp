#pragma once

#include "trainer/checkpoint.hpp"
#include "trainer/exchange.hpp"
#include "trainer/loop.hpp"
#include "trainer/schedule.hpp"
#include "trainer/split.hpp"

namespace raylite::trainer {

/// One rank's replica and data, and what can be done with them. It keeps no count of its own.
class Trainee {
 public:
  Trainee(Rank& rank, const Job& job, const Plan& plan, Timekeeper& time);

  Replica& replica() { return replica_; }
  const Schedule& schedule() const { return schedule_; }
  size_t train_size() const { return train_.size(); }
  std::string fingerprint_data() const { return train_.feed().fingerprint(); }
  const std::optional<Split>& validation() const { return validation_; }
  const std::optional<Split>& test() const { return test_; }
  /// The checkpoint that it began with, less its tensors.
  const Checkpoint& restored() const { return restored_; }

  /// This rank's share of a step, with a rate for each group of parameters.
  void take_step(Exchange& exchange, int64_t step, const std::vector<float>& learning_rates);

  /// Over all ranks' shares of a split. Returns the `eval` event.
  Event evaluate(const Split& split, int64_t step, bool uses_best = false);

  /// A copy of the weights, if the job keeps its best.
  Elements best_weights() { return best_weights_; }
  void keep_as_best();

 private:
  Split open(const store::Blob& catalog, const Inputs& inputs, const data::Augment& augment = {}) const;
  std::optional<Split> open_validation(const Inputs& inputs);
  void check_same_data(const Checkpoint& checkpoint) const;
  void restore(Checkpoint checkpoint, bool only_evaluates);
  data::Request request_for(int64_t step, data::Range positions) const;
  data::Range share_of(int64_t step) const { return schedule_.positions_of(step).share(rank_.index(), rank_.size()); }
  Scores score_share(const Split& split, data::Range share, std::vector<float>* logits);
  void add_rankings(const Split& split, std::vector<float> own_logits, Event& event);
  void swap_with_best();

  Rank& rank_;
  const Job& job_;
  Timekeeper& time_;
  Replica replica_;
  Split train_;
  std::optional<Split> validation_;
  std::optional<Split> test_;
  data::Order order_;
  Schedule schedule_;
  std::vector<float> best_weights_;
  Checkpoint restored_;
};

}  // namespace raylite::trainer
