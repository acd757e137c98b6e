#pragma once

#include "models/replica.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/loop.hpp"
#include "trainer/schedule.hpp"

namespace raylite::trainer {

/// One rank's replica and data, and what can be done with them. It keeps no count of its own.
class Trainee {
 public:
  Trainee(Rank& rank, const Job& job, const Plan& plan);

  Replica& replica() { return replica_; }
  const Schedule& schedule() const { return schedule_; }
  size_t train_size() const { return train_.samples.size(); }
  bool has_test_data() const { return test_.has_value(); }
  std::string fingerprint_data() const;
  /// From the checkpoint that it began with.
  std::optional<double> restored_rate() const { return restored_rate_; }

  /// This rank's share of a step, the reduction, and the update.
  void take_step(int64_t step, double learning_rate);

  /// Over all ranks' shares of the test data. Returns the `eval` event.
  Event evaluate(int64_t step);

 private:
  struct Split {
    Split(Rank& rank, const SplitFiles& files);
    data::LabelledImages images;
    Samples samples;
  };

  void restore(Checkpoint checkpoint, bool checks_data);

  Rank& rank_;
  Replica replica_;
  Split train_;
  std::optional<Split> test_;
  data::Order order_;
  Schedule schedule_;
  std::optional<double> restored_rate_;
};

}  // namespace raylite::trainer
