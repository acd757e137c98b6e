#include "models/samples.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace raylite {

Samples::Samples(Shape shape, std::span<const uint8_t> pixels, std::span<const int32_t> labels, Device&)
    : shape_(std::move(shape)), pixels_(pixels), labels_(labels) {
  if (pixels.size() != labels.size() * element_count(shape_)) {
    throw Error("{} pixels are not {} images of {}", pixels.size(), labels.size(), describe(shape_));
  }
  for (const int32_t label : labels) {
    if (label < 0) throw Error("the label {} is negative", label);
    largest_label_ = std::max(largest_label_, label);
  }
}

Samples::OnDevice Samples::select(std::span<uint32_t> indices) {
  for (const uint32_t index : indices) {
    if (index >= size()) throw Error("there is no sample {} among {}", index, size());
  }
  return {pixels_.data(), labels_.data()};
}

}  // namespace raylite
