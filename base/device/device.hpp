#pragma once

#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "base/device/element_type.hpp"

namespace raylite {

/// Memory on a device, freed with its last owner.
using Allocation = std::shared_ptr<std::byte>;

/// Where a worker computes. Work on it is done in the order that it was asked for, perhaps later.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual bool is_host() const = 0;

  /// The same in all processes that use the same GPU. Empty for the host.
  virtual std::string identity() const = 0;
  virtual size_t free_bytes() const = 0;

  enum class Use : uint8_t {
    local,
    collective,  ///< Quick to reduce.
    staging,     ///< Host memory that is quick to copy to and from.
  };
  /// Zeroed, and aligned for any kernel.
  virtual Allocation allocate(size_t bytes, Use use) = 0;

  /// `from` may be changed as soon as this returns.
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  /// Waits for all earlier work.
  virtual void download(void* to, const void* from, size_t bytes) = 0;

  /// Has `fill` write to host memory, and copies that beside the work already queued. The copy is there for the work
  /// that is queued between this call and the next.
  virtual const std::byte* prefetch(size_t bytes, const std::function<void(std::byte*)>& fill) = 0;
};

/// This process's cores and memory.
Device& host_device();

/// A run of numbers on a device. It owns nothing.
struct Elements {
  std::byte* data = nullptr;
  size_t count = 0;
  ElementType type = ElementType::uint8;
  Device* device = &host_device();

  Elements() = default;
  Elements(std::byte* data, size_t count, ElementType type, Device& device = host_device())
      : data(data), count(count), type(type), device(&device) {}

  template <std::ranges::contiguous_range Range>
  Elements(Range&& numbers)  // NOLINT(google-explicit-constructor, bugprone-forwarding-reference-overload)
      : Elements(reinterpret_cast<std::byte*>(std::ranges::data(numbers)), std::ranges::size(numbers),
                 element_type_of<std::ranges::range_value_t<Range>>()) {}

  size_t bytes() const { return count * size_of(type); }
  Elements slice(size_t first, size_t length) const { return {data + first * size_of(type), length, type, *device}; }

  /// From as many bytes on the host.
  void assign(const void* from) const { device->upload(data, from, bytes()); }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> copy(bytes() / sizeof(T));
    device->download(copy.data(), data, bytes());
    return copy;
  }
};

}  // namespace raylite
