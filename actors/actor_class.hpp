#pragma once

#include "actors/signature.hpp"

/// Makes a plain class an actor class, with the listed methods callable. Put it after the class, in its namespace.
#define RAYLITE_ACTOR(Class, ...)                                                                          \
  [[maybe_unused]] constexpr auto raylite_actor_class(const Class*) {                                      \
    return ::raylite::actors::ActorClass<Class RAYLITE_METHODS(Class, __VA_ARGS__)>{#Class, #__VA_ARGS__}; \
  }                                                                                                        \
  [[maybe_unused]] inline const bool raylite_registered_##Class = ::raylite::actors::class_of<Class>().enroll()

// ", &Class::method" for each of up to 64 methods. Every rescan lets the recursion take another.
#define RAYLITE_METHODS(Class, ...) \
  __VA_OPT__(RAYLITE_RESCAN_16(RAYLITE_RESCAN_16(RAYLITE_RESCAN_16(RAYLITE_NEXT_METHOD(Class, __VA_ARGS__)))))
#define RAYLITE_NEXT_METHOD(Class, method, ...) \
  , &Class::method __VA_OPT__(RAYLITE_NEXT_METHOD_LATER RAYLITE_PARENTHESES(Class, __VA_ARGS__))
#define RAYLITE_NEXT_METHOD_LATER() RAYLITE_NEXT_METHOD
#define RAYLITE_PARENTHESES ()
#define RAYLITE_RESCAN_16(...) RAYLITE_RESCAN_4(RAYLITE_RESCAN_4(RAYLITE_RESCAN_4(RAYLITE_RESCAN_4(__VA_ARGS__))))
#define RAYLITE_RESCAN_4(...) RAYLITE_RESCAN(RAYLITE_RESCAN(RAYLITE_RESCAN(RAYLITE_RESCAN(__VA_ARGS__))))
#define RAYLITE_RESCAN(...) __VA_ARGS__

namespace raylite::actors {

inline constexpr size_t max_constructor_arguments = 8;

/// Thrown once all of a constructor's parameter types have been noted, so that it does not run.
struct AllTypesSeen {};

/// Becomes whichever type the constructor takes, which C++ gives no other way to learn.
template <class Class, size_t Position>
struct ConstructorArgument {
  Arguments arguments;
  std::vector<std::string>* types = nullptr;

  template <class T>
    requires(!std::is_same_v<T, Class>)
  operator T() const {  // NOLINT(google-explicit-constructor)
    if (types == nullptr) return take_argument<T>(arguments, Position);
    (*types)[Position] = readable_name(typeid(T));
    if (std::ranges::count(*types, "") == 0) throw AllTypesSeen();
    return T();
  }
};

template <class Class, size_t... Positions>
constexpr bool takes_arguments(std::index_sequence<Positions...>) {
  // C++20 would also fill an aggregate's members one by one, whether or not they can travel.
  if constexpr (std::is_aggregate_v<Class> && sizeof...(Positions) > 0)
    return false;
  else
    return std::is_constructible_v<Class, ConstructorArgument<Class, Positions>...>;
}

/// These two try each number of arguments in turn.
template <class Class, size_t... Positions>
std::shared_ptr<void> construct(Arguments arguments) {
  constexpr size_t count = sizeof...(Positions);
  if constexpr (takes_arguments<Class>(std::index_sequence<Positions...>())) {
    if (arguments.size() == count) return std::make_shared<Class>(ConstructorArgument<Class, Positions>{arguments}...);
  }
  if constexpr (count < max_constructor_arguments) {
    return construct<Class, Positions..., count>(arguments);
  } else {
    throw_argument_count(arguments.size());
  }
}

template <class Class, size_t... Positions>
void list_constructors(std::vector<std::vector<std::string>>& parameters) {
  constexpr size_t count = sizeof...(Positions);
  if constexpr (takes_arguments<Class>(std::index_sequence<Positions...>())) {
    [[maybe_unused]] auto& types = parameters.emplace_back(count);
    try {
      if constexpr (count > 0) std::make_shared<Class>(ConstructorArgument<Class, Positions>{{}, &types}...).reset();
    } catch (const AllTypesSeen&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  if constexpr (count < max_constructor_arguments) list_constructors<Class, Positions..., count>(parameters);
}

template <auto Value>
struct Constant {};

template <class Class, auto... Methods>
struct ActorClass {
  std::string_view name;
  std::string_view method_names;  ///< As they were listed.

  constexpr std::string_view method_name(size_t index) const {
    std::string_view rest = method_names;
    for (; index > 0; --index) rest.remove_prefix(rest.find(',') + 1);
    rest.remove_prefix(rest.find_first_not_of(' '));
    return rest.substr(0, rest.find_first_of(", "));
  }

  template <auto Method>
  constexpr std::string_view name_of() const {
    static_assert((std::is_same_v<Constant<Method>, Constant<Methods>> || ...), "list this method in RAYLITE_ACTOR");
    size_t index = 0;
    static_cast<void>(((std::is_same_v<Constant<Method>, Constant<Methods>> || (++index, false)) || ...));
    return method_name(index);
  }

  template <auto Method>
  static std::optional<Call> invoke(void* actor, Arguments arguments, wire::Sink& reply) {
    return SignatureOf<Method>::invoke(std::bind_front(Method, static_cast<Class*>(actor)), arguments, reply);
  }

  bool enroll() const {
    return register_class({std::string(name),
                           construct<Class>,
                           list_constructors<Class>,
                           {{std::string(name_of<Methods>()), {invoke<Methods>, SignatureOf<Methods>::describe}}...}});
  }
};

template <class Class>
constexpr auto class_of() {
  return raylite_actor_class(
      static_cast<const Class*>(nullptr));  // Undeclared? The class lacks its RAYLITE_ACTOR line.
}

}  // namespace raylite::actors
