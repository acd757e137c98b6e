#pragma once

#include "base/device/device.hpp"
#include "models/shape.hpp"

namespace raylite {

/// Labelled images, ready for a device to read. The caller's arrays must outlive it.
/// They are copied to a GPU once if they fit in `resident_share` of its free memory, so make the Replica first.
/// Otherwise each batch is prefetched.
class Samples {
 public:
  static constexpr double default_resident_share = 0.5;

  /// The pixels are bytes or floats.
  template <class Pixels>
  Samples(Shape shape, const Pixels& pixels, std::span<const int32_t> labels, Device& device = host_device(),
          double resident_share = default_resident_share)
      : Samples(std::move(shape), element_type_of<std::ranges::range_value_t<Pixels>>(),
                std::as_bytes(std::span(pixels)), labels, device, resident_share) {}
  Samples(Shape shape, ElementType type, std::span<const std::byte> pixels, std::span<const int32_t> labels,
          Device& device, double resident_share);

  size_t size() const { return labels_.size(); }
  const Shape& shape() const { return shape_; }
  ElementType type() const { return type_; }
  int32_t largest_label() const { return largest_label_; }
  Device& device() const { return device_; }

  /// For a model with embeddings: each sample's ids, which must lie within their tables.
  std::span<const int32_t> ids;

  struct OnDevice {
    const std::byte* pixels;
    const int32_t* labels;
  };
  /// Where the device finds these samples in its next pass. It may change `indices` to suit.
  OnDevice select(std::span<uint32_t> indices);

 private:
  OnDevice prefetch(std::span<uint32_t> indices);

  Shape shape_;
  ElementType type_;
  std::span<const std::byte> pixels_;
  std::span<const int32_t> labels_;
  Device& device_;
  int32_t largest_label_ = 0;
  Allocation resident_;  ///< The labels and then the pixels, as is each prefetched batch.
};

}  // namespace raylite
