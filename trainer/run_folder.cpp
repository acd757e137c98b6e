#include "trainer/run_folder.hpp"

#include <fcntl.h>

#include "base/error.hpp"

namespace raylite::trainer {
namespace {

constexpr const char* job_file = "job.toml";
constexpr const char* model_file = "model.json";
constexpr const char* weights_file = "model.safetensors";
constexpr const char* metrics_file = "metrics.jsonl";
constexpr const char* lock_file = ".lock";

}  // namespace

void RunFolder::check_is_free(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder)) throw UsageError("{} is not a folder", folder.string());
  for (const char* name : {job_file, model_file, weights_file, metrics_file}) {
    if (fs::exists(folder / name)) {
      throw UsageError("{} already holds a run ({} is there); choose another folder with --out", folder.string(), name);
    }
  }
}

RunFolder::RunFolder(fs::path folder) : folder_(std::move(folder)), existed_(fs::exists(folder_)) {
  make_folder(folder_);
  lock_ = FileLock::try_acquire(folder_ / lock_file);
  if (!lock_) throw UsageError("another job is using {}", folder_.string());
  check_is_free(folder_);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  fs::remove(folder_ / lock_file, ignored);
  if (!existed_) fs::remove(folder_, ignored);  // Only an empty folder goes.
}

void RunFolder::begin(std::string_view job_toml, std::string_view model_json) {
  write_file(folder_ / job_file, job_toml);
  write_file(folder_ / model_file, model_json);
  metrics_.emplace(folder_ / metrics_file, O_WRONLY | O_CREAT | O_APPEND);
}

void RunFolder::log_event(const std::string& json) {
  if (metrics_) metrics_->write(json + "\n");
}

fs::path RunFolder::save_weights(std::string_view safetensors) const {
  write_file(folder_ / weights_file, safetensors);
  return folder_ / weights_file;
}

fs::path RunFolder::save_checkpoint(int64_t step, std::string_view bytes) const {
  fs::path path = folder_ / "checkpoints" / fmt::format("step-{:09}.safetensors", step);
  make_folder(path.parent_path());
  write_file(path, bytes);
  return path;
}

}  // namespace raylite::trainer
