#include "actors/registry.hpp"

#include <vector>

#include "base/text.hpp"

namespace raylite::actors {
namespace {

std::multimap<std::string, ClassEntry, std::less<>>& classes() {
  static std::multimap<std::string, ClassEntry, std::less<>> registered;
  return registered;
}

}  // namespace

const MethodEntry& ClassEntry::method(std::string_view name) const {
  if (const auto found = methods.find(name); found != methods.end()) return found->second;
  throw Error("there is no method '{}'; {}", name, suggest(name, keys_of(methods)));
}

bool register_class(std::string_view name, ClassEntry entry) {
  classes().emplace(name, std::move(entry));
  return true;
}

const ClassEntry& class_named(const std::string& name) {
  const size_t count = classes().count(name);
  if (count == 0) throw Error("there is no actor class '{}'; {}", name, suggest(name, keys_of(classes())));
  if (count > 1) throw Error("this program has {} actor classes named '{}'; rename all but one", count, name);
  return classes().find(name)->second;
}

Arguments arguments_in(const msgpack::object& array) {
  if (array.type != msgpack::type::ARRAY) throw Error("malformed message: the arguments are not an array");
  return {array.via.array.ptr, array.via.array.size};
}

void throw_argument_count(size_t given) { throw Error("it does not take {}", counted(given, "argument")); }

}  // namespace raylite::actors
