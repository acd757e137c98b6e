#pragma once

#include <array>

namespace raylite {

/// What is done to a sample's numbers on their way into the model.
struct Preprocess {
  std::array<float, 3> scales;  ///< For each colour. Unless all are alike, the samples must have three.
  std::array<float, 3> offsets{};
  bool reverses_colours = false;

  static constexpr Preprocess none() { return {{1, 1, 1}}; }
  static constexpr Preprocess unit() { return {{1 / 255.0F, 1 / 255.0F, 1 / 255.0F}}; }
  // The three modes of Keras's ImageNet models.
  static constexpr Preprocess tf() { return {{1 / 127.5F, 1 / 127.5F, 1 / 127.5F}, {-1, -1, -1}}; }
  static constexpr Preprocess caffe() { return {{1, 1, 1}, {-103.939F, -116.779F, -123.68F}, true}; }
  static constexpr Preprocess torch() {
    return {{1 / (255 * 0.229F), 1 / (255 * 0.224F), 1 / (255 * 0.225F)},
            {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F}};
  }

  constexpr bool needs_colours() const {
    return reverses_colours || scales[0] != scales[1] || offsets[0] != offsets[1];
  }

  /// The i-th number of a sample.
  template <class Number>
  constexpr float of(const Number* sample, size_t i) const {
    const size_t colour = i % 3;
    return static_cast<float>(sample[reverses_colours ? i + 2 - 2 * colour : i]) * scales[colour] + offsets[colour];
  }
};

}  // namespace raylite
