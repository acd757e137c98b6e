#pragma once

#include "scheduler/records.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

struct SplitFiles {
  store::Blob images;
  store::Blob labels;
  RAYLITE_FIELDS(images, labels)
};

/// What a job reads, in a form that any node can use.
struct Inputs {
  std::string model_json;
  std::optional<store::Blob> weights;
  std::string dataset;
  SplitFiles train;
  std::optional<SplitFiles> test;
  RAYLITE_FIELDS(model_json, weights, dataset, train, test)

  std::vector<store::Blob> data_files() const {
    std::vector files{train.images, train.labels};
    if (test) files.insert(files.end(), {test->images, test->labels});
    return files;
  }
};

/// Finds and checks them on this node, downloading a public data set if it must. If that cannot be had, the job is
/// changed to name the bundled sample.
Inputs gather_inputs(Job& job, const scheduler::Access& node);

}  // namespace raylite::trainer
