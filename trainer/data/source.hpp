#pragma once

#include "trainer/data/image.hpp"

namespace raylite::data {

/// Labelled samples in any order. Several threads may read at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual size_t size() const = 0;

  /// Writes the sample in `format`, and returns its label. An error says what is wrong with "it".
  virtual int64_t read(size_t index, const ImageFormat& format, std::byte* output) const = 0;

  /// For errors: the file, and the position in it.
  virtual std::string place_of(size_t index) const = 0;
};

}  // namespace raylite::data
