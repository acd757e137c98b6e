#include "trainer/resume.hpp"

#include "base/error.hpp"
#include "models/formats/keras.hpp"
#include "trainer/schedule.hpp"

namespace raylite::trainer {
namespace {

bool shapes_the_result(std::string_view key) {
  return key.starts_with("optimizer.") || key == "data.preprocess" || key == "data.shuffle" ||
         key == "train.global_batch" || key == "train.seed" || key == "train.precision";
}

void check_same_model(const RunFolder& folder, std::string_view model_json) {
  const Model old = model_from_keras(read_file(folder.model_file()));
  const Model given = model_from_keras(model_json);
  const auto refuse = [&](const std::string& difference) {
    throw UsageError("the run in {} has another model: {}", folder.path().string(), difference);
  };
  if (old.input != given.input)
    refuse(fmt::format("its input is {}, not {}", describe(old.input), describe(given.input)));
  if (old.layers.size() != given.layers.size())
    refuse(fmt::format("it has {} layers, not {}", old.layers.size(), given.layers.size()));
  for (size_t index = 0; const Layer& layer : old.layers) {
    const Layer& other = given.layers[index++];
    if (layer.kind != other.kind || layer.name != other.name)
      refuse(fmt::format("its layer {} {}differs", index, layer.name.empty() ? "" : "(" + layer.name + ") "));
  }
}

Job job_of(const RunFolder& folder) {
  if (!fs::exists(folder.job_file()))
    throw UsageError("{} holds no run: {} is missing", folder.path().string(), folder.job_file().filename().string());
  Job old = load_job(folder.job_file());
  if (!old.train.global_batch || !old.train.workers)
    throw UsageError("{} is not a run's job file", folder.job_file().string());
  return old;
}

}  // namespace

void prepare_to_evaluate(Job& job, std::string_view model_json, const RunFolder& folder) {
  const Job old = job_of(folder);
  check_same_model(folder, model_json);
  if (job.data.test.empty()) throw UsageError("the job has no data.test to evaluate on");
  job.data.preprocess = old.data.preprocess;
  job.train.global_batch = old.train.global_batch;
}

void prepare_to_resume(Job& job, std::string_view model_json, const RunFolder& folder) {
  if (!RunFolder::trace_of_a_run(folder.path())) return;
  const Job old = job_of(folder);
  if (fs::exists(folder.model_file())) check_same_model(folder, model_json);
  if (fs::exists(folder.weights_file()) && !folder.has_checkpoints()) {
    throw UsageError(
        "the run in {} has no checkpoint left; to train on, pass its {} as model.weights, with another --out",
        folder.path().string(), folder.weights_file().filename().string());
  }
  // The first job's workers fixed these two, and may be long gone.
  if (job.optimizer.scale_with_workers && !job.train.global_batch && job.optimizer.learning_rate > 0) {
    const double workers = std::round(old.optimizer.learning_rate / job.optimizer.learning_rate);
    scale_rate(job, std::max(1.0, workers));
  }
  scale_rate(job, 1);
  job.train.global_batch = job.train.global_batch.value_or(*old.train.global_batch);

  const auto old_values = values_of(old);
  std::map<std::string, std::string> before(old_values.begin(), old_values.end());
  for (const auto& [key, value] : values_of(job)) {
    if (!shapes_the_result(key) || before[key] == value) continue;
    throw UsageError(
        "the run in {} has {} = {}, not {}; to train its weights in another way, pass them as model.weights",
        folder.path().string(), key, before[key].empty() ? "nothing" : before[key], value.empty() ? "nothing" : value);
  }
}

}  // namespace raylite::trainer
