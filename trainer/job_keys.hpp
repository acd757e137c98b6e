#pragma once

#include <limits>

#include "collectives/endpoint.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a key's value, or each one in its list, may be.
struct Rule {
  double least = 0;
  double below = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices;  ///< For an enum, in its order.
  bool is_path = false;
  std::string unmet_need;  ///< If not empty, the key means nothing in this job, for want of this.

  static Rule one_of(std::vector<std::string> choices) { return {.choices = std::move(choices)}; }

  Rule only_if(bool is_met, std::string need) const {
    Rule rule = *this;
    if (!is_met) rule.unmet_need = std::move(need);
    return rule;
  }

  /// For a key that belongs to some of another key's `choices`.
  template <class Enum>
  Rule only_with(const std::string& key, const Rule& other, Enum chosen, std::initializer_list<Enum> owners) const {
    std::string need = key + " =";
    for (const Enum owner : owners)
      need += (owner == *owners.begin() ? " " : " or ") + other.choices.at(static_cast<size_t>(owner));
    return only_if(std::ranges::count(owners, chosen) > 0, need);
  }
};

inline const Rule any_value;
inline const Rule a_count{.least = 1, .below = 2e9};
inline const Rule above_zero{.least = 1e-30};
inline const Rule under_one{.below = 1};
inline const Rule preprocessings = Rule::one_of({"unit", "none", "caffe", "tf", "torch"});

void for_each_schedule_key(const std::string& table, auto& schedule, const auto& key) {
  using enum RateSchedule::Kind;
  const Rule names = Rule::one_of({"constant", "step", "piecewise", "exponential", "polynomial", "cosine"});
  const auto of = [&](std::initializer_list<RateSchedule::Kind> owners, const Rule& rule = any_value) {
    return rule.only_with(table + "name", names, schedule.kind, owners);
  };
  key(table + "name", schedule.kind, names);
  key(table + "warmup_epochs", schedule.warmup_epochs, any_value);
  key(table + "warmup_from", schedule.warmup_from, any_value);
  key(table + "decay_epochs", schedule.decay_epochs, of({step, exponential, polynomial, cosine}, above_zero));
  key(table + "decay_steps", schedule.decay_steps,
      of({step, exponential, polynomial, cosine}, {.least = 1, .below = 1e15}));
  key(table + "decay_rate", schedule.decay_rate, of({step, exponential}));
  key(table + "staircase", schedule.staircase, of({exponential}));
  key(table + "epochs", schedule.epochs, of({piecewise}));
  key(table + "factors", schedule.factors, of({piecewise}));
  key(table + "end_learning_rate", schedule.end_learning_rate, of({polynomial}));
  key(table + "power", schedule.power, of({polynomial}, above_zero));
  key(table + "alpha", schedule.alpha, of({cosine}));
}

void for_each_optimizer_key(const std::string& table, auto& recipe, const auto& key) {
  using enum Optimizer::Kind;
  auto& rule = recipe.rule;
  const Rule names = Rule::one_of({"sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta", "ftrl"});
  const auto of = [&](std::initializer_list<Optimizer::Kind> owners, const Rule& limits = any_value) {
    return limits.only_with(table + "name", names, rule.kind, owners);
  };
  key(table + "name", rule.kind, names);
  key(table + "learning_rate", recipe.learning_rate, any_value);
  key(table + "scale_with_workers", recipe.scale_with_workers, any_value);
  key(table + "momentum", rule.momentum, of({sgd, rmsprop}, under_one));
  key(table + "nesterov", rule.nesterov, of({sgd}));
  key(table + "beta_1", rule.beta_1, of({adam, adamw}, under_one));
  key(table + "beta_2", rule.beta_2, of({adam, adamw}, under_one));
  key(table + "amsgrad", rule.amsgrad, of({adam, adamw}));
  key(table + "rho", rule.rho, of({rmsprop, adadelta}, under_one));
  key(table + "centered", rule.centered, of({rmsprop}));
  key(table + "epsilon", rule.epsilon, of({adam, adamw, rmsprop, adagrad, adadelta}, above_zero));
  key(table + "initial_accumulator_value", rule.initial_accumulator_value, of({adagrad, ftrl}));
  key(table + "learning_rate_power", rule.learning_rate_power, of({ftrl}, {.least = -10, .below = 0}));
  key(table + "l1_regularization_strength", rule.l1_regularization_strength, of({ftrl}));
  key(table + "l2_regularization_strength", rule.l2_regularization_strength, of({ftrl}));
  key(table + "l2_shrinkage_regularization_strength", rule.l2_shrinkage_regularization_strength, of({ftrl}));
  key(table + "beta", rule.beta, of({ftrl}));
  key(table + "weight_decay", rule.weight_decay, any_value);
  key(table + "clipvalue", rule.clipvalue, above_zero);
  key(table + "clipnorm", rule.clipnorm, above_zero.only_if(!rule.clipvalue, "to be the only clipping"));
  key(table + "global_clipnorm", rule.global_clipnorm,
      above_zero.only_if(!rule.clipvalue && !rule.clipnorm, "to be the only clipping"));
  for_each_schedule_key(table + "schedule.", recipe.schedule, key);
}

/// Calls `key(name, field, rule)` for every key. Reading, checking and writing all follow this one list.
void for_each_key(auto& job, const auto& key) {
  const Rule path{.is_path = true};
  key("model.source", job.model.source, path);
  key("model.weights", job.model.weights, path);
  key("model.classes", job.model.classes, Rule{.least = 2, .below = 1e8});
  key("model.freeze", job.model.freeze, any_value);
  key("model.loss", job.model.loss, Rule::one_of({"sparse_categorical_crossentropy", "binary_crossentropy"}));

  const Rule formats = Rule::one_of({"idx", "tfrecord", "images"});
  const Rule of_records = any_value.only_with("data.format", formats, job.data.format, {DataFormat::tfrecord});
  key("data.format", job.data.format, formats);
  key("data.dataset", job.data.dataset, Rule::one_of({"mnist", "mnist-sample"}));
  key("data.folder", job.data.folder, path);
  key("data.train", job.data.train, any_value);
  key("data.validation", job.data.validation, under_one);
  key("data.test", job.data.test, any_value);
  key("data.image_key", job.data.image_key, of_records);
  key("data.label_key", job.data.label_key, of_records);
  key("data.image_size", job.data.image_size, Rule{.least = 1, .below = 100'000});
  key("data.class_names", job.data.class_names, any_value);
  key("data.preprocess", job.data.preprocess, preprocessings);
  key("data.shuffle", job.data.shuffle, any_value);
  key("data.augment.flip", job.data.augment.flip, Rule::one_of({"none", "horizontal", "vertical", "both"}));
  key("data.augment.shift", job.data.augment.shift, under_one);
  key("data.augment.rotate", job.data.augment.rotate, Rule{.below = 361});
  key("data.augment.zoom", job.data.augment.zoom, under_one);

  key("train.epochs", job.train.epochs, a_count);
  key("train.steps", job.train.steps, Rule{.least = 1, .below = 1e15});
  key("train.batch", job.train.batch, a_count);
  key("train.global_batch", job.train.global_batch, a_count);
  key("train.workers", job.train.workers, Rule{.least = 1, .below = 10'001});
  key("train.threads", job.train.threads, a_count);
  key("train.seed", job.train.seed, any_value);
  key("train.device", job.train.device, Rule::one_of({"auto", "cpu", "cuda"}));
  key("train.precision", job.train.precision, Rule::one_of({"float32", "bfloat16", "float16"}));
  key("train.tf32", job.train.tf32, any_value);
  key("train.collective", job.train.collective, Rule::one_of({collective_names.begin(), collective_names.end()}));
  key("train.compression", job.train.compression, Rule::one_of({"none", "bfloat16", "float16"}));
  key("train.log_every", job.train.log_every, a_count);
  key("train.eval_every", job.train.eval_every, a_count);
  key("train.checkpoint_every", job.train.checkpoint_every, a_count);
  key("train.keep_checkpoints", job.train.keep_checkpoints, a_count);
  key("train.step_timeout", job.train.step_timeout, Rule{.least = 1, .below = 1e9});
  const auto validated = [&](const Rule& rule) {
    return rule.only_if(job.data.validation.has_value(), "data.validation");
  };
  key("train.patience", job.train.patience, validated(a_count));
  key("train.keep_best", job.train.keep_best, validated(any_value));
  key("train.monitor", job.train.monitor, validated(Rule::one_of({"loss", "accuracy"})));
  key("train.min_delta", job.train.min_delta, validated(any_value));

  for_each_optimizer_key("optimizer.", job.optimizer, key);
}

}  // namespace raylite::trainer
