#pragma once

#include <typeinfo>

#include "actors/signature.hpp"
#include "trainer/group/rank.hpp"

namespace raylite::group {

using RankInvoker = std::string (*)(Rank& rank, actors::Arguments arguments);

/// Returns a key that names the same function in every process of this program.
std::string register_function(std::string_view type_name, RankInvoker invoke);
RankInvoker function_named(const std::string& key);

template <class Returned, class... Parameters>
actors::Signature<Returned, Parameters...> signature_after_rank(Returned (*)(Rank&, Parameters...));

/// Gives a function a type of its own, as a lambda has.
template <auto Function>
struct AsLambda {
  auto operator+() const { return Function; }
};

/// A lambda without captures whose first parameter is `Rank&`.
template <class Function>
struct RankFunction {
  static_assert(std::is_empty_v<Function>, "pass a lambda without captures; it runs in other processes");
  using Signature = decltype(signature_after_rank(+Function()));

  static std::string invoke(Rank& rank, actors::Arguments arguments) {
    wire::Sink result;
    if (const auto later = Signature::invoke(std::bind_front(+Function(), std::ref(rank)), arguments, result))
      return std::string(later->result());
    return result.take();
  }

  /// Set before `main`, so also in workers, which never reach the code that names the function.
  static inline const std::string key = register_function(typeid(Function).name(), invoke);
};

}  // namespace raylite::group
