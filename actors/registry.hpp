#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/wire/codec.hpp"

namespace raylite::actors {

using Arguments = std::span<const msgpack::object>;

struct MethodEntry {
  /// Returns `reply` with the result after it.
  std::string (*invoke)(void* actor, Arguments arguments, std::string reply);
};

struct ClassEntry {
  std::shared_ptr<void> (*construct)(Arguments arguments);
  std::map<std::string, MethodEntry, std::less<>> methods;

  const MethodEntry& method(std::string_view name) const;
};

/// Always true, so that it can initialize a static variable.
bool register_class(std::string_view name, ClassEntry entry);
const ClassEntry& class_named(const std::string& name);

/// The elements of a msgpack array.
Arguments arguments_in(const msgpack::object& array);

[[noreturn]] void throw_argument_count(size_t given);

}  // namespace raylite::actors
