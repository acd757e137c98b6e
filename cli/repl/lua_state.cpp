// Lua's errors jump past destructors, so ours are exceptions until `guarded` has left their frames.

#include "cli/repl/lua_state.hpp"

#include <lua.hpp>

namespace raylite::cli {
namespace {

/// The stack's first slot: the natives, and after the prelude, its functions.
constexpr int table_slot = 1;

void make_room(lua_State* lua) {
  if (lua_checkstack(lua, 4) == 0) throw Error("Lua's stack is full");
}

void pack_value(lua_State* lua, int index, wire::Packer& out, size_t depth);

void pack_table(lua_State* lua, int table, wire::Packer& out, size_t depth) {
  if (depth > wire::max_nesting / 2) throw Error("a table is nested too deeply, or holds itself");
  make_room(lua);
  if (luaL_getmetafield(lua, table, "__wire") != LUA_TNIL) {
    pack_value(lua, -1, out, depth + 1);
    return lua_pop(lua, 1);
  }
  uint32_t count = 0;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) ++count;
  if (count == lua_rawlen(lua, table)) {
    out.pack_array(count);
    for (uint32_t position = 1; position <= count; ++position, lua_pop(lua, 1)) {
      lua_rawgeti(lua, table, position);
      pack_value(lua, -1, out, depth + 1);
    }
    return;
  }
  out.pack_map(count);
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    pack_value(lua, -2, out, depth + 1);
    pack_value(lua, -1, out, depth + 1);
  }
}

void pack_value(lua_State* lua, int index, wire::Packer& out, size_t depth) {
  size_t length = 0;
  switch (lua_type(lua, index)) {
    case LUA_TNIL: out.pack_nil(); break;
    case LUA_TBOOLEAN: out.pack(lua_toboolean(lua, index) != 0); break;
    case LUA_TNUMBER:
      lua_isinteger(lua, index) != 0 ? out.pack(lua_tointeger(lua, index)) : out.pack(lua_tonumber(lua, index));
      break;
    case LUA_TSTRING: {
      const char* text = lua_tolstring(lua, index, &length);
      out.pack(std::string_view(text, length));
      break;
    }
    case LUA_TTABLE: pack_table(lua, lua_absindex(lua, index), out, depth); break;
    default: throw Error("a {} cannot be sent", luaL_typename(lua, index));
  }
}

/// All of a C function's arguments, as an array.
std::string pack_arguments(lua_State* lua) {
  wire::Sink sink;
  wire::Packer out(sink);
  const int count = lua_gettop(lua);
  out.pack_array(count);
  for (int index = 1; index <= count; ++index) pack_value(lua, index, out, 0);
  return sink.take();
}

template <class... Numbers>
bool push_numbers(lua_State* lua, const msgpack::object& value) {
  const auto push_as = [&]<class T>(T) {
    if (value.via.ext.type() != wire::array_code<T>) return false;
    lua_newtable(lua);
    for (lua_Integer position = 0; const T number : value.as<std::vector<T>>()) {
      std::is_floating_point_v<T> ? lua_pushnumber(lua, number)
                                  : lua_pushinteger(lua, static_cast<lua_Integer>(number));
      lua_rawseti(lua, -2, ++position);
    }
    return true;
  };
  return (push_as(Numbers()) || ...);
}

void push(lua_State* lua, const msgpack::object& value) {
  namespace type = msgpack::type;
  make_room(lua);
  switch (value.type) {
    case type::NIL: return lua_pushnil(lua);
    case type::BOOLEAN: return lua_pushboolean(lua, static_cast<int>(value.via.boolean));
    case type::POSITIVE_INTEGER:
      return value.via.i64 < 0 ? lua_pushnumber(lua, static_cast<double>(value.via.u64))
                               : lua_pushinteger(lua, value.via.i64);
    case type::NEGATIVE_INTEGER: return lua_pushinteger(lua, value.via.i64);
    case type::FLOAT32:
    case type::FLOAT64: return lua_pushnumber(lua, value.via.f64);
    case type::STR:
    case type::BIN:
      lua_pushlstring(lua, value.as<std::string_view>().data(), value.as<std::string_view>().size());
      return;
    case type::ARRAY:
      lua_newtable(lua);
      for (lua_Integer position = 0; const msgpack::object& element : actors::arguments_in(value)) {
        push(lua, element);
        lua_rawseti(lua, -2, ++position);
      }
      return;
    case type::MAP:
      lua_newtable(lua);
      for (const auto& entry : std::span(value.via.map.ptr, value.via.map.size)) {
        push(lua, entry.key);
        if (lua_isnil(lua, -1) || lua_rawequal(lua, -1, -1) == 0)
          throw Error("a table cannot have nil or NaN as a key");
        push(lua, entry.val);
        lua_rawset(lua, -3);
      }
      return;
    case type::EXT:
      if (!push_numbers<float, double, int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t>(lua, value)) {
        throw Error("the result has a type that Lua cannot show");
      }
  }
}

/// Runs the body of a C function that returns one value.
int guarded(lua_State* lua, const auto& body) {
  try {
    body();
    return 1;
  } catch (const std::exception& error) {
    lua_pushstring(lua, error.what());
  }
  return lua_error(lua);
}

int pack(lua_State* lua) {
  return guarded(lua, [&] {
    const std::string bytes = pack_arguments(lua);
    lua_pushlstring(lua, bytes.data(), bytes.size());
  });
}

int unpack(lua_State* lua) {
  size_t size = 0;
  const char* bytes = luaL_checklstring(lua, 1, &size);
  return guarded(lua, [&] { push(lua, wire::parse({bytes, size}).get()); });
}

}  // namespace

LuaState::LuaState(std::function<bool()> is_interrupted)
    : is_interrupted_(std::move(is_interrupted)), lua_(luaL_newstate(), lua_close) {
  constexpr int instructions_between_checks = 100'000;
  lua_State* lua = lua_.get();
  luaL_openlibs(lua);
  *static_cast<LuaState**>(lua_getextraspace(lua)) = this;
  const auto check = [](lua_State* running, lua_Debug*) {
    if (!(*static_cast<LuaState**>(lua_getextraspace(running)))->is_interrupted_()) return;
    lua_pushstring(running, "interrupted");
    lua_error(running);
  };
  lua_sethook(lua, check, LUA_MASKCOUNT, instructions_between_checks);
  lua_newtable(lua);
  const std::array functions{luaL_Reg{"pack", pack}, luaL_Reg{"unpack", unpack}, luaL_Reg{}};
  luaL_setfuncs(lua, functions.data(), 0);
}

void LuaState::define_encoded(const char* name, Native native) {
  const auto trampoline = [](lua_State* lua) {
    return guarded(lua, [&] {
      const std::string arguments = pack_arguments(lua);
      wire::Sink result;
      (*static_cast<Native*>(lua_touserdata(lua, lua_upvalueindex(1))))(
          actors::arguments_in(wire::parse(arguments).get()), result);
      push(lua, wire::parse(result.take()).get());
    });
  };
  lua_pushlightuserdata(lua_.get(), natives_.emplace_back(std::make_unique<Native>(std::move(native))).get());
  lua_pushcclosure(lua_.get(), trampoline, 1);
  lua_setfield(lua_.get(), table_slot, name);
}

void LuaState::call_protected(int argument_count) {
  if (lua_pcall(lua_.get(), argument_count, 1, 0) == LUA_OK) return;
  const std::string message = luaL_tolstring(lua_.get(), -1, nullptr);
  lua_settop(lua_.get(), table_slot);
  throw Error("{}", message);
}

void LuaState::run_prelude(std::string_view code) {
  if (luaL_loadbuffer(lua_.get(), code.data(), code.size(), "=raylite") != LUA_OK)
    throw Error("{}", lua_tostring(lua_.get(), -1));
  lua_pushvalue(lua_.get(), table_slot);
  call_protected(1);
  lua_replace(lua_.get(), table_slot);
}

std::string LuaState::call_encoded(const char* name, std::string_view arguments) {
  const auto parsed = wire::parse(arguments);
  lua_getfield(lua_.get(), table_slot, name);
  for (const msgpack::object& argument : actors::arguments_in(parsed.get())) push(lua_.get(), argument);
  call_protected(lua_gettop(lua_.get()) - table_slot - 1);
  wire::Sink result;
  wire::Packer out(result);
  pack_value(lua_.get(), -1, out, 0);
  lua_settop(lua_.get(), table_slot);
  return result.take();
}

}  // namespace raylite::cli
