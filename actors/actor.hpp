#pragma once

#include "actors/actor_class.hpp"
#include "actors/future.hpp"
#include "scheduler/records.hpp"

namespace raylite {
namespace actors {

enum class Lane : uint8_t;

/// An actor of any class, called by name with arguments that are already msgpack.
class Handle {
 public:
  Handle() = default;
  explicit Handle(std::string id) : id_(std::move(id)) {}
  RAYLITE_FIELDS(id_)

  const std::string& id() const { return id_; }

  /// The head's latest word on it: its state, node and number of restarts.
  scheduler::ActorInfo info() const;

  /// Ends it at once and for good.
  void kill() const;

  /// The start of a call. Append an array of arguments and pass it to `send` or `send_at_once`.
  static std::string begin_call(std::string_view method);
  Call send(std::string call) const;
  Call send_at_once(std::string call) const;

 private:
  Call send_on(Lane lane, std::string call) const;

  std::string id_;
};

}  // namespace actors

/// A handle to an actor. It is a plain value: copy it, use it from any thread, or pass it to another actor.
template <class Class>
class Actor : public actors::Handle {
 public:
  Actor() = default;
  explicit Actor(Handle handle) : Handle(std::move(handle)) {}

  /// An actor runs one call at a time, each at most once, and one process's calls in the order that they were made.
  template <auto Method>
  Future<typename actors::SignatureOf<Method>::Result> call(const auto&... arguments) const {
    return Future<typename actors::SignatureOf<Method>::Result>(send(encode<Method>(arguments...)));
  }

  /// Bypasses the mailbox: the method runs on a second thread, beside the current call. It must be quick and safe
  /// there.
  template <auto Method>
  Future<typename actors::SignatureOf<Method>::Result> interrupt(const auto&... arguments) const {
    return Future<typename actors::SignatureOf<Method>::Result>(send_at_once(encode<Method>(arguments...)));
  }

 private:
  template <auto Method>
  static std::string encode(const auto&... arguments) {
    constexpr std::string_view name = actors::class_of<Class>().template name_of<Method>();
    return actors::SignatureOf<Method>::encode(begin_call(name), arguments...);
  }
};

namespace this_actor {

/// Sends bytes to the current call's caller ahead of its result. Call it from the method's own thread.
void stream(std::string_view bytes);

}  // namespace this_actor
}  // namespace raylite
