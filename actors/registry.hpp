#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/future.hpp"

namespace raylite::actors {

using Arguments = std::span<const msgpack::object>;

/// The arguments do not fit. Only a caller that the compiler has not checked, such as the REPL, can cause it.
class WrongArguments : public Error {
 public:
  using Error::Error;
};

/// Types are named as C++ writes them.
struct MethodDescription {
  std::string name;
  std::vector<std::string> parameters;
  std::string result;  ///< Empty for a constructor.
  RAYLITE_FIELDS(name, parameters, result)

  std::string to_text() const;
};

struct ClassDescription {
  std::string name;
  std::vector<std::string> constructors;
  std::map<std::string, std::string> methods;  ///< Each one's signature.
  RAYLITE_FIELDS(name, constructors, methods)
};

struct MethodEntry {
  /// Writes the result to `reply`, or returns the call whose result it will be.
  std::optional<Call> (*invoke)(void* actor, Arguments arguments, wire::Sink& reply);
  MethodDescription (*describe)(std::string_view name);
};

struct ClassEntry {
  std::string name;
  std::shared_ptr<void> (*construct)(Arguments arguments);
  void (*list_constructors)(std::vector<std::vector<std::string>>& parameters);
  std::map<std::string, MethodEntry, std::less<>> methods;

  /// These two put the right signature in the error for wrong arguments.
  std::shared_ptr<void> make(Arguments arguments) const;
  std::optional<Call> call(void* actor, std::string_view method, Arguments arguments, wire::Sink& reply) const;

  ClassDescription describe() const;
};

/// Every worker answers a call of this name with the descriptions of all classes in its program.
inline constexpr std::string_view describe_method = "?";

/// Always true, so that it can initialize a static variable.
bool register_class(ClassEntry entry);
const ClassEntry& class_named(const std::string& name);
std::vector<ClassDescription> describe_classes();

/// The elements of a msgpack array.
Arguments arguments_in(const msgpack::object& array);

/// Without namespaces and default arguments of the standard library.
std::string readable_name(const std::type_info& type);

[[noreturn]] void throw_argument_count(size_t given);
[[noreturn]] void throw_argument_type(size_t position);

}  // namespace raylite::actors
