#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "models/optimizer.hpp"

namespace raylite::trainer {

struct WorkerRange {
  int least = 1;
  int most = 1;
};

/// A job file. docs/jobs.md describes each key.
struct Job {
  struct {
    std::string source;
    std::string weights;
  } model;

  struct {
    std::string format;
    std::string dataset;
    std::string folder;
    std::string train;
    std::string test;
    std::string preprocess = "unit";
    bool shuffle = true;
  } data;

  struct {
    std::optional<int> epochs;
    std::optional<int64_t> steps;
    int batch = 128;
    std::optional<int> global_batch;
    std::optional<WorkerRange> workers;
    std::optional<int> threads;
    int64_t seed = 0;
    std::string device = "auto";
    std::string precision = "float32";
    bool tf32 = true;
    std::string collective = "auto";
    std::string compression = "none";
    int log_every = 10;
    std::optional<int> eval_every;
    std::optional<int> checkpoint_every;
    int keep_checkpoints = 3;
    double step_timeout = 1800;
  } train;

  struct {
    std::string name = "adam";
    double learning_rate = 0.001;
    bool scale_with_workers = false;
    Adam adam;
    struct {
      std::string name = "constant";
      double warmup_epochs = 0;
      std::optional<double> warmup_from;
    } schedule;
  } optimizer;
};

/// One key's value as it was typed on a command line.
struct Setting {
  std::string key;
  std::string value;
};

/// From a built-in job's name or a file's path. Any mistake is a UsageError that says where it is.
Job load_job(const std::string& name_or_path, const std::vector<Setting>& settings = {});

/// `source` names the text in errors, and paths in it are relative to `folder`.
Job parse_job(std::string_view toml, const std::string& source, const fs::path& folder,
              const std::vector<Setting>& settings = {});

std::string to_toml(const Job& job);
std::string to_json(const Job& job);
/// Every key, with its value as TOML or else empty.
std::vector<std::pair<std::string, std::string>> values_of(const Job& job);

}  // namespace raylite::trainer
