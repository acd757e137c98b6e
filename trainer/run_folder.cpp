#include "trainer/run_folder.hpp"

#include <fcntl.h>

#include <cinttypes>
#include <cstdio>

#include "base/error.hpp"
#include "base/log.hpp"

namespace raylite::trainer {
namespace {

constexpr const char* job_name = "job.toml";
constexpr const char* model_name = "model.json";
constexpr const char* weights_name = "model.safetensors";
constexpr const char* metrics_name = "metrics.jsonl";
constexpr const char* checkpoints_name = "checkpoints";
constexpr const char* lock_name = ".lock";

std::string checkpoint_name(int64_t step) { return fmt::format("step-{:09}.safetensors", step); }

}  // namespace

std::optional<std::string> RunFolder::trace_of_a_run(const fs::path& folder) {
  for (const char* name : {job_name, model_name, weights_name, metrics_name, checkpoints_name}) {
    if (fs::exists(folder / name)) return name;
  }
  return std::nullopt;
}

void RunFolder::check_is_free(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder)) throw UsageError("{} is not a folder", folder.string());
  if (const auto name = trace_of_a_run(folder)) {
    throw UsageError("{} already holds a run ({} is there); pass --resume, or choose another folder with --out",
                     folder.string(), *name);
  }
}

void RunFolder::claim() {
  existed_ = fs::exists(folder_);
  make_folder(folder_);
  lock_ = FileLock::try_acquire(folder_ / lock_name);
  if (!lock_) throw UsageError("another job is using {}", folder_.string());
}

RunFolder::~RunFolder() {
  if (!lock_) return;
  std::error_code ignored;
  fs::remove(folder_ / lock_name, ignored);
  if (!existed_) fs::remove(folder_, ignored);  // Only an empty folder goes.
}

fs::path RunFolder::job_file() const { return folder_ / job_name; }
fs::path RunFolder::model_file() const { return folder_ / model_name; }
fs::path RunFolder::encoding_file() const { return folder_ / "features.json"; }
fs::path RunFolder::weights_file() const { return folder_ / weights_name; }

Job RunFolder::job() const {
  if (!fs::exists(job_file())) throw UsageError("{} holds no run: {} is missing", folder_.string(), job_name);
  Job job = load_job(job_file());
  if (!job.train.global_batch || !job.train.workers || !job.data.preprocess)
    throw UsageError("{} is not a run's job file", job_file().string());
  return job;
}

void RunFolder::begin(std::string_view job_toml, std::string_view model_json, std::string_view encoding_json) {
  std::error_code none_yet;
  for (const auto& file : fs::directory_iterator(folder_ / checkpoints_name, none_yet)) {
    if (file.path().extension() == ".partial") fs::remove(file);  // From a job that was killed while saving.
  }
  if (!encoding_json.empty()) write_file(encoding_file(), encoding_json);
  write_file(job_file(), job_toml);
  write_file(model_file(), model_json);
  File& metrics = metrics_.emplace(folder_ / metrics_name, O_RDWR | O_CREAT | O_APPEND);
  if (metrics.size() > 0 && metrics.read_at(metrics.size() - 1, 1) != "\n") metrics.write("\n");
  tensorboard_.emplace(folder_);
}

void RunFolder::log_event(const Event& event) {
  if (metrics_) metrics_->write(event.to_json() + "\n");
  if (tensorboard_) tensorboard_->add(event);
}

void RunFolder::log_weights(const fs::path& checkpoint) {
  if (tensorboard_) tensorboard_->add_histograms(Checkpoint::read(checkpoint));
}

void RunFolder::log_start(int64_t step) {
  if (tensorboard_) tensorboard_->go_on_from(step);
}

std::map<int64_t, fs::path, std::greater<>> RunFolder::checkpoints() const {
  std::map<int64_t, fs::path, std::greater<>> newest_first;
  std::error_code none_yet;
  for (const auto& file : fs::directory_iterator(folder_ / checkpoints_name, none_yet)) {
    const std::string name = file.path().filename();
    if (int64_t step = 0; std::sscanf(name.c_str(), "step-%18" SCNd64, &step) == 1 && name == checkpoint_name(step))
      newest_first[step] = file;
  }
  return newest_first;
}

fs::path RunFolder::save_checkpoint(int64_t step, const fs::path& made, int keep) const {
  fs::path path = folder_ / checkpoints_name / checkpoint_name(step);
  make_folder(path.parent_path());
  move_file(made, path);
  for (const auto& [other, file] : checkpoints()) {
    if (other <= step && --keep < 0) fs::remove(file);  // A later one is a damaged one, and must not count.
  }
  return path;
}

std::optional<RunFolder::Saved> RunFolder::newest_checkpoint() const {
  const auto all = checkpoints();
  for (const auto& [step, file] : all) {
    try {
      return Saved{file, Checkpoint::read(file)};
    } catch (const Error& error) {
      log::warning("cannot use {}: {}", file.string(), error.what());
    }
  }
  if (!all.empty()) throw Error("no checkpoint in {} is whole", (folder_ / checkpoints_name).string());
  return std::nullopt;
}

}  // namespace raylite::trainer
