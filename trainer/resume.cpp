#include "trainer/resume.hpp"

#include "base/error.hpp"
#include "models/formats/keras.hpp"
#include "trainer/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace raylite::trainer {
namespace {

/// Over the keys that start as one of these.
void check_same(const Job& job, const Job& old, const RunFolder& folder, std::initializer_list<std::string_view> starts,
                std::string_view advice) {
  const auto old_values = values_of(old);
  std::map<std::string, std::string> before(old_values.begin(), old_values.end());
  for (const auto& entry : values_of(job)) {
    const auto& [key, value] = entry;
    if (before[key] == value ||
        std::ranges::none_of(starts, [&](std::string_view start) { return entry.first.starts_with(start); }))
      continue;
    throw UsageError("the run in {} has {} = {}, not {}; {}", folder.path().string(), key,
                     before[key].empty() ? "nothing" : before[key], value.empty() ? "nothing" : value, advice);
  }
}

}  // namespace

void inherit_reading(Job& job, const RunFolder& folder, bool only_evaluates) {
  const Job old = folder.job();
  if (only_evaluates || !job.data.preprocess) job.data.preprocess = old.data.preprocess;
  if (only_evaluates || job.features.empty()) job.features = old.features;
  if (job.is_tabular() != old.is_tabular())
    throw UsageError("the run in {} has another model: {}", folder.path().string(), old.model.source);
  if (!only_evaluates) return;
  if (job.data.test.empty() && !job.data.validation)
    throw UsageError("the job has no data.test or data.validation to evaluate on");
  if (job.data.validation && job.data.validation->path.empty())
    check_same(job, old, folder, {"data.validation", "data.group_key"},
               "that would score samples that it was trained on");
  job.data.class_names = old.data.class_names;
  job.model.loss = old.model.loss;
  job.train.global_batch = old.train.global_batch;
}

std::optional<Job> inherit_from_weights(Job& job) {
  const RunFolder folder(fs::path(job.model.weights).parent_path());
  if (job.model.weights != folder.weights_file() || !fs::exists(folder.job_file()) || !fs::exists(folder.model_file()))
    return std::nullopt;
  Job old = folder.job();
  if (job.is_tabular() != old.is_tabular()) return std::nullopt;
  if (!job.data.preprocess) job.data.preprocess = old.data.preprocess;
  if (job.features.empty()) job.features = old.features;
  check_same(job, old, folder, {"features."}, "its weights fit no others");
  return old;
}

void check_same_model(const RunFolder& folder, std::string_view model_json) {
  if (!fs::exists(folder.model_file())) return;
  if (const auto difference =
          first_difference(model_from_keras(read_file(folder.model_file())), model_from_keras(model_json))) {
    throw UsageError("the run in {} has another model: {}", folder.path().string(), *difference);
  }
}

void continue_recipe(Job& job, const RunFolder& folder) {
  const Job old = folder.job();
  if (fs::exists(folder.weights_file()) && !folder.has_checkpoints()) {
    throw UsageError(
        "the run in {} has no checkpoint left; to train on, pass its {} as model.weights, with another --out",
        folder.path().string(), folder.weights_file().filename().string());
  }
  // The first job's workers fixed these two, and may be long gone.
  const auto recipes = Job::recipes_of(job);
  const auto old_recipes = Job::recipes_of(old);
  for (size_t group = 0; group < std::min(recipes.size(), old_recipes.size()); ++group) {
    OptimizerRecipe& recipe = *recipes[group];
    const bool was_scaled = !job.train.global_batch && recipe.learning_rate > 0;
    scale_rate(recipe,
               was_scaled ? std::max(1.0, std::round(old_recipes[group]->learning_rate / recipe.learning_rate)) : 1);
  }
  job.train.global_batch = job.train.global_batch.value_or(old.train.global_batch.value());

  check_same(job, old, folder,
             {"features.", "optimizer.", "model.loss", "data.preprocess", "data.shuffle", "data.augment.",
              "data.class_names", "data.image_key", "data.label_key", "data.group_key", "data.validation",
              "train.global_batch", "train.seed", "train.precision", "train.keep_best", "train.monitor"},
             "to train its weights in another way, pass them as model.weights");
}

}  // namespace raylite::trainer
