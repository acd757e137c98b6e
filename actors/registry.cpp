#include "actors/registry.hpp"

#include <cxxabi.h>

#include <cstdlib>

#include "base/text.hpp"

namespace raylite::actors {
namespace {

std::multimap<std::string, ClassEntry, std::less<>>& classes() {
  static std::multimap<std::string, ClassEntry, std::less<>> registered;
  return registered;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
}

/// Removes each template argument that starts with `start`.
void drop_arguments(std::string& text, std::string_view start) {
  for (size_t at = 0; (at = text.find(start)) != std::string::npos;) {
    size_t end = at + start.size();
    for (int depth = 1; depth > 0 && end < text.size(); ++end)
      depth += static_cast<int>(text[end] == '<') - static_cast<int>(text[end] == '>');
    text.erase(at, end - at);
  }
}

}  // namespace

std::string readable_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                         std::free);
  std::string name = demangled ? demangled.get() : type.name();
  for (const char* noise : {"std::", "__cxx11::", "raylite::", "(anonymous namespace)::", ", 18446744073709551615ul"})
    replace_all(name, noise, "");
  for (const char* start : {", allocator<", ", char_traits<", ", less<", ", hash<", ", equal_to<"})
    drop_arguments(name, start);
  for (size_t before = 0; std::exchange(before, name.size()) != name.size();) replace_all(name, " >", ">");
  replace_all(name, "basic_string<char>", "string");
  replace_all(name, "basic_string_view<char>", "string_view");
  return name;
}

std::string MethodDescription::to_text() const {
  return fmt::format("{}({}){}", name, join(parameters), result.empty() || result == "void" ? "" : " -> " + result);
}

std::shared_ptr<void> ClassEntry::make(Arguments arguments) const {
  try {
    return construct(arguments);
  } catch (const WrongArguments& error) {
    throw Error("{}; it is {}", error.what(), join(describe().constructors, " or "));
  }
}

std::optional<Call> ClassEntry::call(void* actor, std::string_view method, Arguments arguments,
                                     wire::Sink& reply) const {
  const auto found = methods.find(method);
  if (found == methods.end()) throw Error("there is no method '{}'; {}", method, suggest(method, keys_of(methods)));
  try {
    return found->second.invoke(actor, arguments, reply);
  } catch (const WrongArguments& error) {
    throw Error("{}; it is {}", error.what(), found->second.describe(method).to_text());
  }
}

ClassDescription ClassEntry::describe() const {
  ClassDescription description{name};
  std::vector<std::vector<std::string>> constructors;
  list_constructors(constructors);
  for (auto& parameters : constructors)
    description.constructors.push_back(MethodDescription{name, std::move(parameters)}.to_text());
  for (const auto& [method, entry] : methods) description.methods[method] = entry.describe(method).to_text();
  return description;
}

bool register_class(ClassEntry entry) {
  const std::string name = entry.name;
  classes().emplace(name, std::move(entry));
  return true;
}

const ClassEntry& class_named(const std::string& name) {
  const size_t count = classes().count(name);
  if (count == 0) throw Error("there is no actor class '{}'; {}", name, suggest(name, keys_of(classes())));
  if (count > 1) throw Error("this program has {} actor classes named '{}'; rename all but one", count, name);
  return classes().find(name)->second;
}

std::vector<ClassDescription> describe_classes() {
  std::vector<ClassDescription> descriptions;
  for (const auto& [name, entry] : classes()) descriptions.push_back(entry.describe());
  return descriptions;
}

Arguments arguments_in(const msgpack::object& array) {
  if (array.type != msgpack::type::ARRAY) throw Error("malformed message: the arguments are not an array");
  return {array.via.array.ptr, array.via.array.size};
}

void throw_argument_count(size_t given) { throw WrongArguments("it does not take {}", counted(given, "argument")); }

void throw_argument_type(size_t position) { throw WrongArguments("argument {} has the wrong type", position + 1); }

}  // namespace raylite::actors
