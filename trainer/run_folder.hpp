#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/job.hpp"
#include "trainer/reports/tensorboard.hpp"

namespace raylite::trainer {

/// Where a job leaves its results. A job that fails before it starts training leaves nothing.
class RunFolder {
 public:
  /// The name of any of a run's files that is there.
  static std::optional<std::string> trace_of_a_run(const fs::path& folder);
  /// Throws unless a new run can go there without overwriting anything.
  static void check_is_free(const fs::path& folder);

  explicit RunFolder(fs::path folder) : folder_(std::move(folder)) {}
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  /// Makes it, and keeps other jobs out for as long as this lives.
  void claim();

  /// As its run was settled.
  Job job() const;

  const fs::path& path() const { return folder_; }
  fs::path job_file() const;
  fs::path model_file() const;
  fs::path weights_file() const;
  fs::path encoding_file() const;
  fs::path trace_file() const { return folder_ / "trace.json"; }

  /// Appends to the events of an earlier job, if there was one.
  void begin(std::string_view job_toml, std::string_view model_json, std::string_view encoding_json);
  /// These do nothing before `begin`.
  void log_event(const Event& event);
  void log_weights(const fs::path& checkpoint);
  /// Training goes on from there, so what came later is no longer part of the run.
  void log_start(int64_t step);

  /// Deletes earlier ones beyond `keep`, once this one is safely on disk.
  fs::path save_checkpoint(int64_t step, const fs::path& made, int keep) const;

  struct Saved {
    fs::path path;
    Checkpoint checkpoint;
  };
  /// The newest that is whole, after a warning for each newer one. Having only damaged ones is an error.
  std::optional<Saved> newest_checkpoint() const;
  bool has_checkpoints() const { return !checkpoints().empty(); }

 private:
  std::map<int64_t, fs::path, std::greater<>> checkpoints() const;

  fs::path folder_;
  bool existed_ = true;
  std::optional<FileLock> lock_;
  std::optional<File> metrics_;
  std::optional<EventFile> tensorboard_;
};

}  // namespace raylite::trainer
