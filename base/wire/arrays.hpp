#pragma once

#include <msgpack.hpp>
#include <span>
#include <vector>

#include "base/wire/sink.hpp"

/// Arrays of numbers travel as their own bytes, where msgpack would tag each element. The extension's content is a
/// count of padding bytes, that padding, the elements, and what remains of eight bytes. The padding aligns the elements
/// within the message, so that a receiver can use them in place.
namespace raylite::wire {

/// Bytes are left out, since msgpack has a type for them.
template <class T>
concept Number = std::is_arithmetic_v<T> && (sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);

template <Number T>
inline constexpr int8_t array_code = (std::is_floating_point_v<T> ? 0x10
                                      : std::is_signed_v<T>       ? 0x20
                                                                  : 0x30) |
                                     sizeof(T);

inline constexpr size_t array_overhead = 8;

/// Lets adaptors see the sink, which msgpack's packer hides.
struct Packer : msgpack::packer<Sink> {
  explicit Packer(Sink& sink) : packer(sink), sink(sink) {}
  Sink& sink;
};

template <Number T>
msgpack::packer<Sink>& pack_array(msgpack::packer<Sink>& out, std::span<const T> elements) {
  Sink& sink = static_cast<Packer&>(out).sink;
  out.pack_ext(msgpack::checked_get_container_size(elements.size_bytes() + array_overhead), array_code<T>);
  const char padding[array_overhead] = {static_cast<char>(array_overhead - 1 - sink.size() % array_overhead)};
  sink.write(padding, 1 + padding[0]);
  sink.write(reinterpret_cast<const char*>(elements.data()), elements.size_bytes());
  sink.write(padding + 1, array_overhead - 1 - padding[0]);
  return out;
}

/// An array that was received: in place if it can be, and otherwise a copy.
template <class T>
class ArrayView {
 public:
  void assign(const msgpack::object& in) {
    if (in.type == msgpack::type::ARRAY) {
      for (const msgpack::object& element : std::span(in.via.array.ptr, in.via.array.size))
        copy_.push_back(element.as<T>());
      return;
    }
    const std::string_view bytes = content_of(in);
    if (bytes.size() % sizeof(T) != 0) throw msgpack::type_error();
    if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(T) == 0) {
      in_place_ = {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    } else {
      copy_.resize(bytes.size() / sizeof(T));
      bytes.copy(reinterpret_cast<char*>(copy_.data()), bytes.size());
    }
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::span<const T>() const { return copy_.empty() ? in_place_ : copy_; }
  std::vector<T> take() { return copy_.empty() ? std::vector(in_place_.begin(), in_place_.end()) : std::move(copy_); }

 private:
  static std::string_view content_of(const msgpack::object& in) {
    if constexpr (Number<T>) {
      const auto& ext = in.via.ext;
      if (in.type != msgpack::type::EXT || ext.type() != array_code<T> || ext.size < array_overhead)
        throw msgpack::type_error();
      return {ext.data() + 1 + static_cast<uint8_t>(ext.data()[0]) % array_overhead, ext.size - array_overhead};
    } else {
      return in.as<std::string_view>();
    }
  }

  std::span<const T> in_place_;
  std::vector<T> copy_;
};

}  // namespace raylite::wire

namespace msgpack {
MSGPACK_API_VERSION_NAMESPACE(MSGPACK_DEFAULT_API_NS) {
  namespace adaptor {

  template <raylite::wire::Number T>
  struct pack<std::span<const T>> {
    /// Users' own msgpack streams keep the plain form.
    template <class Stream>
    auto& operator()(packer<Stream>& out, std::span<const T> elements) const {
      out.pack_array(checked_get_container_size(elements.size()));
      for (const T element : elements) out.pack(element);
      return out;
    }
    auto& operator()(packer<raylite::wire::Sink>& out, std::span<const T> elements) const {
      return raylite::wire::pack_array(out, elements);
    }
  };

  template <raylite::wire::Number T>
  struct pack<std::vector<T>> : pack<std::span<const T>> {};

  template <class T>
  struct convert<raylite::wire::ArrayView<T>> {
    const msgpack::object& operator()(const msgpack::object& in, raylite::wire::ArrayView<T>& view) const {
      view.assign(in);
      return in;
    }
  };

  template <raylite::wire::Number T>
  struct convert<std::vector<T>> {
    const msgpack::object& operator()(const msgpack::object& in, std::vector<T>& elements) const {
      raylite::wire::ArrayView<T> view;
      view.assign(in);
      elements = view.take();
      return in;
    }
  };

  }  // namespace adaptor
}
}  // namespace msgpack
