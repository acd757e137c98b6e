#pragma once

#include <limits>

#include "collectives/endpoint.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a key's value may be.
struct Rule {
  double least = 0;
  double below = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices;
  bool is_path = false;
};

/// Calls `key(name, field, rule)` for every key. Reading, checking and writing all follow this one list.
void for_each_key(auto& job, const auto& key) {
  const Rule any;
  const Rule count{.least = 1, .below = 2e9};
  const Rule path{.is_path = true};
  const auto one_of = [](std::vector<std::string> choices) { return Rule{.choices = std::move(choices)}; };

  key("model.source", job.model.source, path);
  key("model.weights", job.model.weights, path);

  key("data.format", job.data.format, one_of({"idx"}));
  key("data.dataset", job.data.dataset, one_of({"mnist", "mnist-sample"}));
  key("data.folder", job.data.folder, path);
  key("data.train", job.data.train, any);
  key("data.test", job.data.test, any);
  key("data.preprocess", job.data.preprocess, one_of({"unit", "none"}));
  key("data.shuffle", job.data.shuffle, any);

  key("train.epochs", job.train.epochs, count);
  key("train.steps", job.train.steps, Rule{.least = 1, .below = 1e15});
  key("train.batch", job.train.batch, count);
  key("train.global_batch", job.train.global_batch, count);
  key("train.workers", job.train.workers, Rule{.least = 1, .below = 10'001});
  key("train.threads", job.train.threads, count);
  key("train.seed", job.train.seed, any);
  key("train.device", job.train.device, one_of({"auto", "cpu", "cuda"}));
  key("train.precision", job.train.precision, one_of({"float32", "bfloat16", "float16"}));
  key("train.tf32", job.train.tf32, any);
  key("train.collective", job.train.collective, one_of({collective_names.begin(), collective_names.end()}));
  key("train.compression", job.train.compression, one_of({"none", "bfloat16", "float16"}));
  key("train.log_every", job.train.log_every, count);
  key("train.eval_every", job.train.eval_every, count);
  key("train.checkpoint_every", job.train.checkpoint_every, count);
  key("train.keep_checkpoints", job.train.keep_checkpoints, count);
  key("train.step_timeout", job.train.step_timeout, Rule{.least = 1, .below = 1e9});

  key("optimizer.name", job.optimizer.name, one_of({"adam"}));
  key("optimizer.learning_rate", job.optimizer.learning_rate, any);
  key("optimizer.scale_with_workers", job.optimizer.scale_with_workers, any);
  key("optimizer.beta_1", job.optimizer.adam.beta_1, Rule{.below = 1});
  key("optimizer.beta_2", job.optimizer.adam.beta_2, Rule{.below = 1});
  key("optimizer.epsilon", job.optimizer.adam.epsilon, Rule{.least = 1e-30});
  key("optimizer.schedule.name", job.optimizer.schedule.name, one_of({"constant"}));
  key("optimizer.schedule.warmup_epochs", job.optimizer.schedule.warmup_epochs, any);
  key("optimizer.schedule.warmup_from", job.optimizer.schedule.warmup_from, any);
}

}  // namespace raylite::trainer
