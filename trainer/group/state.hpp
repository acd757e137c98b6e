#pragma once

#include <functional>
#include <type_traits>

#include "base/device/device.hpp"

namespace raylite {

/// What an elastic function needs to go on: all that a joiner must be given, and a survivor must roll back.
struct State {
  /// Copied at every commit, and restored from there after a failure.
  std::vector<Elements> saved;

  /// Not copied, for state that only ever changes by whole steps. `steps` then says how many it holds.
  std::vector<Elements> unsaved;
  std::function<int64_t()> steps;

  /// A counter, or any plain struct, as part of a state.
  template <class T>
  static Elements value(T& plain) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {reinterpret_cast<std::byte*>(&plain), sizeof plain, ElementType::uint8};
  }
};

struct Resize {
  int workers = 0;
  std::string reason;
};

}  // namespace raylite
