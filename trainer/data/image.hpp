#pragma once

#include <string>

#include "base/device/element_type.hpp"

namespace raylite::data {

struct ImageFormat {
  int height = 1;
  int width = 1;
  int channels = 1;
  ElementType type = ElementType::uint8;  ///< Or float32.

  size_t count() const { return static_cast<size_t>(height) * width * channels; }
  size_t bytes() const { return count() * size_of(type); }
  std::string describe() const;
  bool operator==(const ImageFormat&) const = default;
};

/// From the place of an output's pixel to a place in the input, both as fractions of their image from its centre.
struct Warp {
  double xx = 1, xy = 0, x = 0;
  double yx = 0, yy = 1, y = 0;
  bool operator==(const Warp&) const = default;
};

/// Bilinear, with the image mirrored beyond its edges, as in Keras. The formats may differ only in size.
void resample(const std::byte* input, const ImageFormat& from, const Warp& warp, std::byte* output,
              const ImageFormat& to);

/// Also goes between grey, RGB and RGBA, and from bytes to floats. Alpha is dropped, not blended.
void convert(const std::byte* input, ImageFormat from, std::byte* output, const ImageFormat& to);

}  // namespace raylite::data
