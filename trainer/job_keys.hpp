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
  bool is_cell = false;    ///< Text as it stands in a table, for which a number will do.
  std::string unmet_need;  ///< If not empty, the key means nothing in this job, for want of this.

  static Rule one_of(std::vector<std::string> choices) { return {.choices = std::move(choices)}; }

  Rule only_if(bool is_met, std::string need) const {
    Rule rule = *this;
    if (!is_met && unmet_need.empty()) rule.unmet_need = std::move(need);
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
inline const Rule a_cell{.is_cell = true};
inline const Rule monitors = Rule::one_of({"loss", "accuracy", "auc", "map_at_12"});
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

/// `usable` says what the whole table needs, and `unsplit` what a norm of the whole gradient does.
void for_each_optimizer_key(const std::string& table, auto& recipe, const Rule& usable, const Rule& unsplit,
                            const auto& any_key) {
  const auto key = [&](const std::string& name, auto& field, const Rule& rule) {
    any_key(name, field, rule.only_if(usable.unmet_need.empty(), usable.unmet_need));
  };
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
  key(table + "clipnorm", rule.clipnorm, unsplit.only_if(!rule.clipvalue, "to be the only clipping"));
  key(table + "global_clipnorm", rule.global_clipnorm,
      unsplit.only_if(!rule.clipvalue && !rule.clipnorm, "to be the only clipping"));
  for_each_schedule_key(table + "schedule.", recipe.schedule, key);
}

/// Calls `key(name, field, rule)` for every key. Reading, checking and writing all follow this one list.
void for_each_key(auto& job, const auto& key) {
  const Rule path{.is_path = true};
  key("model.source", job.model.source, path);
  key("model.weights", job.model.weights, path);
  const auto for_images = [&](const Rule& rule) { return rule.only_if(!job.is_tabular(), "a model of images"); };
  const auto for_tables = [&](const Rule& rule) { return rule.only_if(job.is_tabular(), "model.source = wide-deep"); };
  key("model.classes", job.model.classes, for_images({.least = 2, .below = 1e8}));
  key("model.freeze", job.model.freeze, any_value);
  key("model.loss", job.model.loss, Rule::one_of({"sparse_categorical_crossentropy", "binary_crossentropy"}));
  key("model.hidden", job.model.hidden, for_tables(a_count));
  key("model.dropout", job.model.dropout, for_tables(under_one));

  const Rule formats = Rule::one_of({"idx", "tfrecord", "images", "csv"});
  const auto of_format = [&](std::initializer_list<DataFormat> owners, const Rule& rule = any_value) {
    return rule.only_with("data.format", formats, job.data.format, owners);
  };
  key("data.format", job.data.format, formats);
  key("data.dataset", job.data.dataset, Rule::one_of({"mnist", "mnist-sample", "adult"}));
  key("data.folder", job.data.folder, path);
  key("data.train", job.data.train, any_value);
  key("data.validation", job.data.validation, under_one);
  key("data.test", job.data.test, any_value);
  key("data.image_key", job.data.image_key, for_images(of_format({DataFormat::tfrecord})));
  key("data.label_key", job.data.label_key, of_format({DataFormat::tfrecord, DataFormat::csv}));
  key("data.image_size", job.data.image_size, for_images({.least = 1, .below = 100'000}));
  key("data.class_names", job.data.class_names, for_images(any_value));
  key("data.preprocess", job.data.preprocess, preprocessings);
  key("data.is_float", job.data.is_float, for_images(of_format({DataFormat::tfrecord})));
  key("data.shuffle", job.data.shuffle, any_value);
  key("data.columns", job.data.columns, of_format({DataFormat::csv}));
  key("data.decimal", job.data.decimal, of_format({DataFormat::csv}, Rule::one_of({".", ","})));
  key("data.group_key", job.data.group_key, for_tables(any_value));
  key("data.negative", job.data.negative, for_tables(a_cell));
  key("data.positive", job.data.positive, for_tables(a_cell));
  key("data.augment.flip", job.data.augment.flip, for_images(Rule::one_of({"none", "horizontal", "vertical", "both"})));
  key("data.augment.shift", job.data.augment.shift, for_images(under_one));
  key("data.augment.rotate", job.data.augment.rotate, for_images({.below = 361}));
  key("data.augment.zoom", job.data.augment.zoom, for_images(under_one));

  // The choices of the last three are the options of each feature.
  key("features.numeric", job.features.numeric, for_tables(any_value));
  key("features.log", job.features.log, for_tables(any_value));
  key("features.categorical", job.features.categorical,
      for_tables(Rule::one_of({"name", "dim", "hash", "vocabulary", "min_count", "separator"})));
  key("features.bucketized", job.features.bucketized,
      for_tables(Rule::one_of({"name", "dim", "buckets", "boundaries"})));
  key("features.crossed", job.features.crossed, for_tables(Rule::one_of({"keys", "dim", "hash"})));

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
  const Rule strategies = Rule::one_of({"allreduce", "parameter-server"});
  const auto of_strategy = [&](Strategy owner, const Rule& rule) {
    return rule.only_with("train.strategy", strategies, job.train.strategy, {owner});
  };
  key("train.strategy", job.train.strategy, strategies);
  key("train.servers", job.train.servers, of_strategy(Strategy::parameter_server, {.least = 1, .below = 1001}));
  key("train.staleness", job.train.staleness, of_strategy(Strategy::parameter_server, {.below = most_staleness + 1}));
  key("train.collective", job.train.collective,
      of_strategy(Strategy::allreduce, Rule::one_of({collective_names.begin(), collective_names.end()})));
  key("train.compression", job.train.compression,
      of_strategy(Strategy::allreduce, Rule::one_of({"none", "bfloat16", "float16"})));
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
  key("train.monitor", job.train.monitor, validated(monitors));
  key("train.min_delta", job.train.min_delta, validated(any_value));

  const Rule unsplit = of_strategy(Strategy::allreduce, for_images(above_zero));
  for_each_optimizer_key("optimizer.", job.optimizer,
                         any_value.only_if(job.optimizer.is_used, "to move into [optimizer.wide] or [optimizer.deep]"),
                         unsplit, key);
  for_each_optimizer_key("optimizer.wide.", job.wide_optimizer,
                         for_tables(any_value).only_if(job.wide_optimizer.is_used, "its table"), unsplit, key);
  for_each_optimizer_key("optimizer.deep.", job.deep_optimizer,
                         for_tables(any_value).only_if(job.deep_optimizer.is_used, "its table"), unsplit, key);
}

}  // namespace raylite::trainer
