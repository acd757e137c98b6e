#pragma once

#include "trainer/data/image.hpp"

namespace raylite::data {

/// Random changes to training images. Each amount is the most, either way.
struct Augment {
  enum class Flip : uint8_t { none, horizontal, vertical, both };

  Flip flip = Flip::none;
  double shift = 0;   ///< As a fraction of the height, and of the width.
  double rotate = 0;  ///< In degrees.
  double zoom = 0;

  bool operator==(const Augment&) const = default;

  /// It depends only on the arguments, so any worker gives a sample the same one.
  Warp draw(const ImageFormat& format, uint64_t seed, uint64_t position) const;
};

}  // namespace raylite::data
