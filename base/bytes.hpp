#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace raylite {

/// A plain value's own bytes.
template <class T>
std::string_view bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Takes a plain value off the front of `bytes`, which may have any alignment.
template <class T>
T take_front(std::string_view& bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (bytes.size() < sizeof(T)) throw Error("malformed message: it is too short");
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

}  // namespace raylite
