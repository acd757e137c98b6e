#pragma once

#include "actors/actor_class.hpp"
#include "actors/future.hpp"
#include "scheduler/records.hpp"

namespace raylite {
namespace actors {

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

  /// `write_arguments` writes their array. With `at_once` the call bypasses the mailbox.
  Call send(std::string_view method, const std::function<void(wire::Sink&)>& write_arguments,
            bool at_once = false) const;

 private:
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
  auto call(const auto&... arguments) const {
    return send_typed<Method>(false, arguments...);
  }

  /// Bypasses the mailbox: it runs on a second thread, beside the current call, so it must be quick and safe.
  template <auto Method>
  auto interrupt(const auto&... arguments) const {
    return send_typed<Method>(true, arguments...);
  }

 private:
  template <auto Method>
  auto send_typed(bool at_once, const auto&... arguments) const {
    using Signature = actors::SignatureOf<Method>;
    constexpr std::string_view name = actors::class_of<Class>().template name_of<Method>();
    const auto write_arguments = [&](wire::Sink& sink) { Signature::encode(sink, arguments...); };
    return Future<typename Signature::Result>(send(name, std::cref(write_arguments), at_once));
  }
};

namespace this_actor {

/// Its id, name and node, and how many times it has been restarted.
const scheduler::ActorInfo& info();

template <class Class>
Actor<Class> handle() {
  return Actor<Class>(actors::Handle(info().id));
}

/// Sends bytes to the current call's caller ahead of its result. Call it from the method's own thread.
void stream(std::string_view bytes);

}  // namespace this_actor
}  // namespace raylite
