#pragma once

#include <functional>
#include <memory>

#include "actors/signature.hpp"

struct lua_State;

namespace raylite::cli {

/// A Lua interpreter. Values cross into and out of it as msgpack, just as they do to and from actors.
class LuaState {
 public:
  /// Running code stops with an error once `is_interrupted` says so.
  explicit LuaState(std::function<bool()> is_interrupted);

  /// Adds a function to the table that `run_prelude` passes. Its exceptions become Lua errors.
  template <class Function>
  void define(const char* name, const Function& function) {
    using Signature = actors::SignatureOf<&Function::operator()>;
    define_encoded(name, [function](actors::Arguments arguments, wire::Sink& result) {
      Signature::invoke(function, arguments, result);
    });
  }

  /// Runs a chunk with that table, which also has `pack` and `unpack`. The chunk returns the functions for `call`.
  void run_prelude(std::string_view code);

  template <class Result>
  Result call(const char* name, const auto&... arguments) {
    return wire::decode<Result>(call_encoded(name, wire::encode(std::tie(arguments...))));
  }

 private:
  using Native = std::function<void(actors::Arguments, wire::Sink&)>;

  void define_encoded(const char* name, Native native);
  std::string call_encoded(const char* name, std::string_view arguments);
  void call_protected(int argument_count);

  std::function<bool()> is_interrupted_;
  std::vector<std::unique_ptr<Native>> natives_;
  std::unique_ptr<lua_State, void (*)(lua_State*)> lua_;  ///< Last, since closing it may call the natives.
};

}  // namespace raylite::cli
