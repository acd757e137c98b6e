#pragma once

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "actors/registry.hpp"

namespace raylite::actors {

/// Carries a call with these types across the wire, in both directions.
template <class Returned, class... Parameters>
struct Signature {
  using Result = std::decay_t<Returned>;

  /// Converts as a direct call would, so wrong arguments fail to compile.
  static std::string encode(std::string bytes, const std::decay_t<Parameters>&... arguments) {
    return wire::encode(std::tie(arguments...), std::move(bytes));
  }

  /// Returns `reply` with the result after it.
  template <class Function>
  static std::string invoke(Function function, Arguments arguments, std::string reply) {
    if (arguments.size() != sizeof...(Parameters)) throw_argument_count(arguments.size());
    [[maybe_unused]] auto next = arguments.begin();
    std::tuple<std::decay_t<Parameters>...> values{wire::convert<std::decay_t<Parameters>>(*next++)...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, std::move(values));
      return wire::encode(msgpack::type::nil_t(), std::move(reply));
    } else {
      return wire::encode(std::apply(function, std::move(values)), std::move(reply));
    }
  }
};

template <class Class, class Returned, class... Parameters>
Signature<Returned, Parameters...> signature_of(Returned (Class::*)(Parameters...));
template <class Class, class Returned, class... Parameters>
Signature<Returned, Parameters...> signature_of(Returned (Class::*)(Parameters...) const);

template <auto Method>
using SignatureOf = decltype(signature_of(Method));

}  // namespace raylite::actors
