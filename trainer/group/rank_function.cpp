#include "trainer/group/rank_function.hpp"

namespace raylite::group {
namespace {

std::map<std::string, RankInvoker>& functions() {
  static std::map<std::string, RankInvoker> registered;
  return registered;
}

}  // namespace

std::string register_function(std::string_view type_name, RankInvoker invoke) {
  std::string key(type_name);
  while (!functions().emplace(key, invoke).second) key += '\'';  // Lambdas in two files can share a type name.
  return key;
}

RankInvoker function_named(const std::string& key) {
  if (const auto function = functions().find(key); function != functions().end()) return function->second;
  throw Error("this node's build of the program lacks the function {}", key);
}

}  // namespace raylite::group
