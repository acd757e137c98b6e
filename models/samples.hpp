#pragma once

#include "base/device/device.hpp"
#include "models/model.hpp"

namespace raylite {

/// Labelled images, ready for a device to read. The caller's arrays must outlive it.
/// They are copied to a GPU once if they fit in `resident_share` of its free memory, so make the Replica first.
/// Otherwise each batch is prefetched.
class Samples {
 public:
  Samples(Shape shape, std::span<const uint8_t> pixels, std::span<const int32_t> labels, Device& device = host_device(),
          double resident_share = 0.5);

  size_t size() const { return labels_.size(); }
  const Shape& shape() const { return shape_; }
  int32_t largest_label() const { return largest_label_; }
  Device& device() const { return device_; }

  struct OnDevice {
    const uint8_t* pixels;
    const int32_t* labels;
  };
  /// Where the device finds these samples in its next pass. It may change `indices` to suit.
  OnDevice select(std::span<uint32_t> indices);

 private:
  OnDevice prefetch(std::span<uint32_t> indices);

  Shape shape_;
  std::span<const uint8_t> pixels_;
  std::span<const int32_t> labels_;
  Device& device_;
  int32_t largest_label_ = 0;
  Allocation resident_;  ///< The labels and then the pixels, as is each prefetched batch.
};

}  // namespace raylite
