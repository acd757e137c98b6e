#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "actors/errors.hpp"
#include "base/clock.hpp"
#include "base/wire/codec.hpp"

namespace raylite {

/// How long to wait; without one, for as long as it takes.
using Timeout = std::optional<Millis>;

namespace actors {

class Link;
struct Outcome;

inline Clock::time_point deadline_after(Timeout timeout) {
  return timeout && *timeout < 100 * std::chrono::years(1) ? Clock::now() + *timeout : never;
}

/// A call whose result is still bytes. Copies share the call.
class Call {
 public:
  Call(std::shared_ptr<Link> link, std::shared_ptr<Outcome> outcome)
      : link_(std::move(link)), outcome_(std::move(outcome)) {}

  /// Whether `get` would return or throw at once.
  bool is_ready() const;
  /// The same, without looking for new replies.
  bool is_settled() const;
  /// Whether the actor's node has said that it is leaving. That also wakes `wait_any`.
  bool is_actor_leaving() const;

  /// The encoded result, valid while the call is.
  std::string_view result(Clock::time_point deadline = never) const;

  /// What the method has passed to `this_actor::stream` since this was last asked.
  std::vector<std::string> take_streamed() const;

  /// The index of a call that is ready. Nothing if the deadline or input on `wakeup_fd` came first, or if
  /// `on_wake`, which runs whenever something may have arrived, returned true.
  static std::optional<size_t> wait_any(std::span<const Call* const> calls, Clock::time_point deadline,
                                        int wakeup_fd = -1, const std::function<bool()>& on_wake = {});

 private:
  friend class Settler;
  std::shared_ptr<Link> link_;
  std::shared_ptr<Outcome> outcome_;
};

/// Owns a call that this process answers. If it is dropped first, the call fails.
class Settler {
 public:
  Settler();
  Settler(const Settler&) = delete;
  Settler& operator=(const Settler&) = delete;
  ~Settler();

  const Call& call() const { return call_; }
  /// Only the first of these counts.
  void succeed(std::string encoded) const;
  void fail(const std::string& message) const;

 private:
  Call call_;
};

template <class Futures>
std::vector<const Call*> calls_of(const Futures& futures) {
  std::vector<const Call*> calls;
  for (const Call& call : futures) calls.push_back(&call);
  return calls;
}

}  // namespace actors

/// The result of a call to an actor, once it comes. A method that returns one answers later, and takes calls meanwhile.
template <class T>
class Future : public actors::Call {
 public:
  explicit Future(actors::Call call) : Call(std::move(call)) {}

  /// Throws ActorThrew, ActorLost or TimedOut.
  T get(Timeout timeout = {}) const {
    [[maybe_unused]] const std::string_view bytes = result(actors::deadline_after(timeout));
    if constexpr (!std::is_void_v<T>) return wire::decode<T>(bytes);
  }
};

/// Makes a future that this process fulfils, from any thread. Copies share it.
template <class T>
class Promise {
 public:
  Future<T> future() const { return Future<T>(settler_->call()); }

  template <class Value = T>
  void set(const std::type_identity_t<Value>& value) const {
    settler_->succeed(wire::encode(value));
  }
  void set() const
    requires std::is_void_v<T>
  {
    settler_->succeed(wire::encode(msgpack::type::nil_t()));
  }
  void fail(const std::string& message) const { settler_->fail(message); }

 private:
  std::shared_ptr<actors::Settler> settler_ = std::make_shared<actors::Settler>();
};

/// The index of a future that is ready, or has failed.
template <class T>
size_t wait_any(const std::vector<Future<T>>& futures, Timeout timeout = {}) {
  if (futures.empty()) throw Error("there are no futures to wait for");
  const auto ready = actors::Call::wait_any(actors::calls_of(futures), actors::deadline_after(timeout));
  if (!ready) throw TimedOut("none of {} calls was answered in time", futures.size());
  return *ready;
}

/// All results in order, or the first failure in that order. The timeout is for all of them together.
template <class T>
auto get_all(const std::vector<Future<T>>& futures, Timeout timeout = {}) {
  const auto deadline = actors::deadline_after(timeout);
  for (const auto& future : futures) future.result(deadline);
  if constexpr (!std::is_void_v<T>) {
    std::vector<T> results;
    results.reserve(futures.size());
    for (const auto& future : futures) results.push_back(future.get());
    return results;
  }
}

}  // namespace raylite
