#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "models/model.hpp"
#include "models/optimizer.hpp"
#include "trainer/data/augment.hpp"
#include "trainer/data/features.hpp"

namespace raylite::trainer {

struct WorkerRange {
  /// From "N" or "MIN:MAX".
  static WorkerRange parse(std::string_view text);

  int least = 1;
  int most = 1;
};

struct ClassCount {
  std::optional<int> count;  ///< Nothing for as many as the data has.
};

/// Data of its own, or else a share of the training data.
struct Validation {
  std::string path;
  double fraction = 0;
};

enum class DataFormat : uint8_t { idx, tfrecord, images, csv };
enum class Preprocessing : uint8_t { unit, none, caffe, tf, torch };
enum class Monitor : uint8_t { loss, accuracy, auc, map_at_12 };
enum class Strategy : uint8_t { allreduce, parameter_server };

inline constexpr int most_staleness = 100;

struct RateSchedule {
  enum class Kind : uint8_t { constant, step, piecewise, exponential, polynomial, cosine };

  Kind kind = Kind::constant;
  double warmup_epochs = 0;
  std::optional<double> warmup_from;
  std::optional<double> decay_epochs;
  std::optional<int64_t> decay_steps;
  double decay_rate = 0.1;
  bool staircase = false;
  std::vector<double> epochs;
  std::vector<double> factors;
  double end_learning_rate = 0.0001;
  double power = 1;
  double alpha = 0;
};

struct OptimizerRecipe {
  Optimizer rule;
  double learning_rate = 0.001;
  bool scale_with_workers = false;
  RateSchedule schedule;
  bool is_used = false;
};

/// A job file. docs/jobs.md describes each key.
struct Job {
  struct {
    std::string source;
    std::string weights;
    std::optional<ClassCount> classes;
    std::vector<std::string> freeze;
    std::optional<Loss> loss;
    std::vector<int> hidden{256, 128};
    double dropout = 0;
  } model;

  struct {
    DataFormat format = DataFormat::idx;
    std::string dataset;
    std::string folder;
    std::string train;
    std::optional<Validation> validation;
    std::string test;
    std::string image_key = "image/encoded";
    std::string label_key = "image/class/label";
    std::vector<int> image_size;
    std::vector<std::string> class_names;
    std::optional<Preprocessing> preprocess;
    bool is_float = false;
    data::Augment augment;
    bool shuffle = true;
    std::vector<std::string> columns;
    std::string group_key;
    std::vector<std::string> negative, positive;
    std::optional<data::DecimalMark> decimal;
  } data;

  data::Features features;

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
    Strategy strategy = Strategy::allreduce;
    int servers = 1;
    int staleness = 0;
    std::string collective = "auto";
    std::string compression = "none";
    int log_every = 10;
    std::optional<int> eval_every;
    std::optional<int> checkpoint_every;
    int keep_checkpoints = 3;
    double step_timeout = 1800;
    std::optional<int> patience;
    bool keep_best = false;
    Monitor monitor = Monitor::loss;
    double min_delta = 0;
  } train;

  OptimizerRecipe optimizer{.is_used = true};
  OptimizerRecipe wide_optimizer, deep_optimizer;

  bool is_tabular() const { return model.source == "wide-deep"; }

  /// One for each group of parameters. A second is the wide side's.
  static auto recipes_of(auto& job) {
    std::vector recipes{job.deep_optimizer.is_used ? &job.deep_optimizer : &job.optimizer};
    if (job.deep_optimizer.is_used || job.wide_optimizer.is_used)
      recipes.push_back(job.wide_optimizer.is_used ? &job.wide_optimizer : &job.optimizer);
    return recipes;
  }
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

std::string name_of(Preprocessing preprocessing);
std::string name_of(Monitor monitor);

}  // namespace raylite::trainer
