#pragma once

#include <msgpack.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"
#include "base/wire/arrays.hpp"
#include "base/wire/fields.hpp"

namespace raylite::wire {

inline constexpr size_t max_nesting = 32;

template <class T>
concept HasFields = requires(const T& value) { value.wire_fields(); };

/// Parses exactly one value. The result points into `bytes`.
msgpack::object_handle parse(std::string_view bytes);

template <class T>
T convert(const msgpack::object& object) {
  try {
    T value{};
    object.convert(value);
    return value;
  } catch (const msgpack::type_error&) {
    throw Error("malformed message: a value has the wrong type");
  }
}

template <class T>
T decode(std::string_view bytes) {
  return convert<T>(parse(bytes).get());
}

template <class T>
void write(Sink& sink, const T& value) {
  Packer(sink).pack(value);
}

template <class T>
std::string encode(const T& value) {
  Sink sink;
  write(sink, value);
  return sink.take();
}

}  // namespace raylite::wire

namespace msgpack {
MSGPACK_API_VERSION_NAMESPACE(MSGPACK_DEFAULT_API_NS) {
  namespace adaptor {

  template <class T>
  struct pack<T, std::enable_if_t<raylite::wire::HasFields<T> || std::is_enum_v<T>>> {
    template <class Stream>
    packer<Stream>& operator()(packer<Stream>& out, const T& value) const {
      if constexpr (std::is_enum_v<T>) {
        return out.pack(static_cast<std::underlying_type_t<T>>(value));
      } else {
        out.pack_array(std::tuple_size_v<decltype(value.wire_fields())>);
        std::apply([&](const auto&... fields) { (out.pack(fields), ...); }, value.wire_fields());
        return out;
      }
    }
  };

  template <class T>
  struct convert<T, std::enable_if_t<raylite::wire::HasFields<T> || std::is_enum_v<T>>> {
    const msgpack::object& operator()(const msgpack::object& in, T& value) const {
      if constexpr (std::is_enum_v<T>) {
        value = static_cast<T>(in.as<std::underlying_type_t<T>>());
      } else {
        if (in.type != type::ARRAY || in.via.array.size != std::tuple_size_v<decltype(value.wire_fields())>) {
          throw type_error();
        }
        [[maybe_unused]] const msgpack::object* next = in.via.array.ptr;
        std::apply([&](auto&... fields) { ((next++)->convert(fields), ...); }, value.wire_fields());
      }
      return in;
    }
  };

  }  // namespace adaptor
}
}  // namespace msgpack
