#include "base/wire/codec.hpp"

namespace raylite::wire {

msgpack::object_handle parse(std::string_view bytes) {
  // Every element takes at least a byte, so a larger count is a lie that would only make us allocate.
  const size_t most = bytes.size();
  const msgpack::unpack_limit limits(most, most, most, most, most, max_nesting);
  const auto point_into_input = [](msgpack::type::object_type, size_t, void*) { return true; };
  try {
    size_t consumed = 0;
    auto handle = msgpack::unpack(bytes.data(), bytes.size(), consumed, point_into_input, nullptr, limits);
    if (consumed != bytes.size()) throw msgpack::unpack_error("bytes follow its end");
    return handle;
  } catch (const msgpack::unpack_error& error) {
    throw Error("malformed message: {}", error.what());
  }
}

}  // namespace raylite::wire
