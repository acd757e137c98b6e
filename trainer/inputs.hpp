#pragma once

#include "actors/cluster.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// What a job reads, in a form that any node can use. Each split of the data is a data::Catalog.
struct Inputs {
  std::string model_json;
  std::optional<store::Blob> weights;  ///< As safetensors.
  std::string fresh_layer;
  std::string dataset;
  bool is_data_float = false;
  store::Blob train;
  std::optional<store::Blob> validation;
  std::optional<store::Blob> test;
  RAYLITE_FIELDS(model_json, weights, fresh_layer, dataset, is_data_float, train, validation, test)
};

/// Finds and checks them on this node, and prints the model's summary. It fills in what the job leaves to them: the
/// class names and the preprocessing. If a public data set cannot be had, the job is changed to name the bundled
/// sample.
Inputs gather_inputs(Job& job, const actors::Cluster& cluster);

}  // namespace raylite::trainer
