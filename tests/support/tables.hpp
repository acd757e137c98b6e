#pragma once

#include "models/replica.hpp"
#include "models/wide_deep.hpp"
#include "tests/support/sandbox.hpp"

namespace raylite::test {

/// Random rows for a small Wide & Deep model with a lone id, a list of up to three, and a cross.
struct RandomRows {
  static inline const WideDeep recipe{2, {{"single", 5, 3}, {"list", 6, 2}, {"cross", 40, 0}}, {6}};
  static ReplicaOptions options(int batch, Optimizer deep);

  RandomRows(size_t count, Random& random);
  Samples on(Device& device) const;

  std::vector<float> numbers;
  std::vector<int32_t> ids, labels;
  std::vector<uint32_t> indices;
};

/// Rows of `display,ad,price,tags,clicked` under that header. Each display has one click, and they are interleaved.
std::string clicks_csv(int displays, uint64_t seed);

/// Writes train.csv, test.csv and a job with every kind of feature. Returns the arguments that submit it.
Words clicks_job(const Sandbox& box);

}  // namespace raylite::test
