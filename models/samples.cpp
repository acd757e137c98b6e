#include "models/samples.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace raylite {
namespace {

Samples::OnDevice unpack(const std::byte* packed, size_t count) {
  return {packed + count * sizeof(int32_t), reinterpret_cast<const int32_t*>(packed)};
}

}  // namespace

Samples::Samples(Shape shape, ElementType type, std::span<const std::byte> pixels, std::span<const int32_t> labels,
                 Device& device, double resident_share)
    : shape_(std::move(shape)), type_(type), pixels_(pixels), labels_(labels), device_(device) {
  if (type != ElementType::uint8 && type != ElementType::float32)
    throw Error("pixels must be uint8 or float32, not {}", name_of(type));
  if (pixels.size() != labels.size() * element_count(shape_) * size_of(type)) {
    throw Error("{} pixels are not {} images of {}", pixels.size() / size_of(type), labels.size(), describe(shape_));
  }
  for (const int32_t label : labels) {
    if (label < 0) throw Error("the label {} is negative", label);
    largest_label_ = std::max(largest_label_, label);
  }
  const size_t bytes = labels.size_bytes() + pixels.size();
  if (device.is_host() || resident_share == 0 ||
      static_cast<double>(bytes) > resident_share * static_cast<double>(device.free_bytes()))
    return;
  resident_ = device.allocate(bytes, Device::Use::local);
  device.upload(resident_.get(), labels.data(), labels.size_bytes());
  device.upload(resident_.get() + labels.size_bytes(), pixels.data(), pixels.size());
}

Samples::OnDevice Samples::select(std::span<uint32_t> indices) {
  for (const uint32_t index : indices) {
    if (index >= size()) throw Error("there is no sample {} among {}", index, size());
  }
  if (device_.is_host()) return {pixels_.data(), labels_.data()};
  return resident_ ? unpack(resident_.get(), size()) : prefetch(indices);
}

Samples::OnDevice Samples::prefetch(std::span<uint32_t> indices) {
  const size_t count = indices.size();
  const size_t image_bytes = element_count(shape_) * size_of(type_);
  const auto gather = [&](std::byte* packed) {
    for (uint32_t row = 0; row < count; ++row) {
      const uint32_t sample = std::exchange(indices[row], row);
      std::memcpy(packed + row * sizeof(int32_t), &labels_[sample], sizeof(int32_t));
      std::memcpy(packed + count * sizeof(int32_t) + row * image_bytes, &pixels_[sample * image_bytes], image_bytes);
    }
  };
  return unpack(device_.prefetch(count * (sizeof(int32_t) + image_bytes), gather), count);
}

}  // namespace raylite
