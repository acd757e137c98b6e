#pragma once

#include <cstdint>
#include <optional>
#include <vector>

/// Scores that depend on the order of all samples. Both are exact, and count a tie as the mean of its orders.
namespace raylite::trainer {

struct Ranked {
  float score;
  bool is_positive;
  uint64_t group = 0;
};

/// Nothing unless both labels occur.
std::optional<double> area_under_curve(std::vector<Ranked> samples);

/// The mean over groups of 1 / the rank of the group's best positive sample, or of 0 if none is in the first `depth`.
double mean_precision(std::vector<Ranked> samples, size_t depth);

}  // namespace raylite::trainer
