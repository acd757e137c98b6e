#pragma once

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "actors/registry.hpp"

namespace raylite::actors {

/// What holds a parameter's value during a call.
template <class T>
struct Holder {
  using Type = T;
};
template <class T>
struct Holder<std::span<const T>> {
  using Type = wire::ArrayView<T>;
};

/// What the caller gets.
template <class T>
struct Eventual {
  using Type = T;
};
template <class T>
struct Eventual<Future<T>> {
  using Type = T;
};

template <>
struct Eventual<std::string_view> {
  using Type = std::string;
};
template <class T>
struct Eventual<std::span<const T>> {
  using Type = std::vector<T>;
};

template <class T>
T take_argument(Arguments arguments, size_t position) {
  try {
    return wire::convert<T>(arguments[position]);
  } catch (const Error&) {
    throw_argument_type(position);
  }
}

/// Carries a call with these types across the wire, in both directions.
template <class Returned, class... Parameters>
struct Signature {
  using Result = typename Eventual<std::decay_t<Returned>>::Type;
  static_assert(((!std::is_lvalue_reference_v<Parameters> || std::is_const_v<std::remove_reference_t<Parameters>>) &&
                 ...),
                "arguments are copies, so a parameter cannot be a mutable reference; return the new value");

  /// Converts as a direct call would, so wrong arguments fail to compile.
  static void encode(wire::Sink& sink, const std::decay_t<Parameters>&... arguments) {
    wire::write(sink, std::tie(arguments...));
  }

  /// Writes the result to `reply`, or returns the call whose result it will be.
  template <class Function>
  static std::optional<Call> invoke(const Function& function, Arguments arguments, wire::Sink& reply) {
    if (arguments.size() != sizeof...(Parameters)) throw_argument_count(arguments.size());
    auto values = take_all(arguments, std::index_sequence_for<Parameters...>());
    if constexpr (std::is_base_of_v<Call, std::decay_t<Returned>>) {
      return std::apply(function, std::move(values));
    } else if constexpr (std::is_void_v<Result>) {
      std::apply(function, std::move(values));
      wire::write(reply, msgpack::type::nil_t());
    } else {
      wire::write(reply, std::apply(function, std::move(values)));
    }
    return std::nullopt;
  }

  template <size_t... Positions>
  static auto take_all([[maybe_unused]] Arguments arguments, std::index_sequence<Positions...>) {
    return std::make_tuple(take_argument<typename Holder<std::decay_t<Parameters>>::Type>(arguments, Positions)...);
  }

  static MethodDescription describe(std::string_view name) {
    return {std::string(name), {readable_name(typeid(Parameters))...}, readable_name(typeid(Result))};
  }
};

template <class Class, class Returned, class... Parameters>
Signature<Returned, Parameters...> signature_of(Returned (Class::*)(Parameters...));
template <class Class, class Returned, class... Parameters>
Signature<Returned, Parameters...> signature_of(Returned (Class::*)(Parameters...) const);

template <auto Method>
using SignatureOf = decltype(signature_of(Method));

}  // namespace raylite::actors
