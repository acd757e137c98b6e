#pragma once

#include <future>
#include <optional>
#include <vector>

#include "base/device/buffer.hpp"
#include "trainer/data/augment.hpp"
#include "trainer/data/source.hpp"

namespace raylite::data {

struct Request {
  std::vector<uint32_t> samples;
  std::optional<uint64_t> position;  ///< Of the first in the run. Only with one are they augmented.
  bool operator==(const Request&) const = default;
};

/// Decodes batches on threads, one batch ahead.
class Loader {
 public:
  struct Options {
    ImageFormat format;
    int classes = 0;
    Augment augment;
    uint64_t seed = 0;
    int threads = 1;
    size_t cache_bytes = 256 << 20;  ///< A set that fits is decoded only once.
  };

  struct Batch {
    std::vector<std::byte> pixels;
    std::vector<int32_t> labels;
  };

  Loader(const Source& source, const Options& options);

  /// Valid until the next call, which is quick if it asks for `next`.
  const Batch& take(const Request& request, Request next);

 private:
  void fill(const Request& request, Batch& batch);
  int32_t read(uint32_t sample, std::byte* output) const;
  int32_t load(uint32_t sample, const Warp& warp, std::byte* output, std::vector<std::byte>& scratch);

  const Source& source_;
  Options options_;
  Buffer cache_;
  std::vector<int32_t> cached_labels_;  ///< Negative until the sample is there.
  Batch current_;
  Batch ahead_;
  Request ahead_request_;
  std::future<void> filling_;
};

}  // namespace raylite::data
