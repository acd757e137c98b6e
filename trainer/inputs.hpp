#pragma once

#include "actors/cluster.hpp"
#include "trainer/data/table.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a job reads, in a form that any node can use. Each split of the data is a data::Catalog, or the rows of a
/// data::Table.
struct Inputs {
  std::string model_json;
  std::optional<store::Blob> weights;  ///< As safetensors.
  std::string fresh_layer;
  std::string dataset;
  store::Blob train;
  std::optional<store::Blob> validation;
  std::optional<store::Blob> test;
  data::RowLayout rows;
  std::string encoding_json;  ///< For the run folder. It does not travel.
  RAYLITE_FIELDS(model_json, weights, fresh_layer, dataset, train, validation, test, rows)
};

/// Finds and checks them on this node, and prints the model's summary. It fills in what the job leaves to them: the
/// class names, the preprocessing and the features. If a public data set cannot be had, the job is changed to name the
/// bundled sample.
Inputs gather_inputs(Job& job, const std::optional<fs::path>& earlier_run, const actors::Cluster& cluster);

}  // namespace raylite::trainer
