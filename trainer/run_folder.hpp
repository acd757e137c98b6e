#pragma once

#include <optional>

#include "base/files.hpp"

namespace raylite::trainer {

/// Where a job leaves its results. A job that fails before it starts training leaves nothing.
class RunFolder {
 public:
  /// Throws unless a new run can go there without overwriting anything.
  static void check_is_free(const fs::path& folder);

  /// Keeps other jobs out for as long as it lives.
  explicit RunFolder(fs::path folder);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const fs::path& path() const { return folder_; }

  void begin(std::string_view job_toml, std::string_view model_json);
  /// Does nothing before `begin`.
  void log_event(const std::string& json);
  fs::path save_weights(std::string_view safetensors) const;
  fs::path save_checkpoint(int64_t step, std::string_view bytes) const;

 private:
  fs::path folder_;
  bool existed_;
  std::optional<FileLock> lock_;
  std::optional<File> metrics_;
};

}  // namespace raylite::trainer
