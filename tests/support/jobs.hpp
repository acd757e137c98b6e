#pragma once

#include "models/model.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {

std::string idx_file(const Shape& shape, std::string_view content);
std::string gzipped(std::string_view bytes);

/// Writes `data/` with 8×8 images of three classes that are easy to tell apart, a small network with dropout, and a
/// job that trains it. Returns the job file.
fs::path write_small_job(const TemporaryFolder& folder, int train_samples = 200, int test_samples = 50);

/// The arguments that submit it to run until it is stopped, with `--json`.
std::vector<std::string> endless_job(const TemporaryFolder& folder);

/// The arguments that give it a network with batch normalization instead.
std::vector<std::string> with_batch_norm(const TemporaryFolder& folder);

/// |actual - expected| / |expected|
double relative_error(std::span<const float> actual, std::span<const float> expected);

/// The largest relative error between the tensors of two safetensors files.
double weights_difference(const fs::path& actual, const fs::path& expected);

}  // namespace raylite::test
