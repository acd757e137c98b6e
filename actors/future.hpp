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
namespace actors {

class Link;
struct Outcome;

/// A call whose result is still bytes. Copies share the call.
class Call {
 public:
  Call(std::shared_ptr<Link> link, std::shared_ptr<Outcome> outcome)
      : link_(std::move(link)), outcome_(std::move(outcome)) {}

  /// Whether `get` would return or throw at once.
  bool is_ready() const;

  /// The encoded result, valid while the call is.
  std::string_view result(std::optional<Millis> timeout = {}) const;

  /// What the method has passed to `this_actor::stream` since this was last asked.
  std::vector<std::string> take_streamed() const;

  /// The index of a call that is ready. Nothing if the deadline or input on `wakeup_fd` came first, or if
  /// `on_wake`, which runs whenever something may have arrived, returned true.
  static std::optional<size_t> wait_any(std::span<const Call* const> calls, Clock::time_point deadline,
                                        int wakeup_fd = -1, const std::function<bool()>& on_wake = {});

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<Outcome> outcome_;
};

}  // namespace actors

/// The result of a call to an actor, once it comes.
template <class T>
class Future : public actors::Call {
 public:
  explicit Future(actors::Call call) : Call(std::move(call)) {}

  /// Throws ActorThrew, ActorLost or TimedOut.
  T get(std::optional<Millis> timeout = {}) const {
    [[maybe_unused]] const std::string_view bytes = result(timeout);
    if constexpr (!std::is_void_v<T>) return wire::decode<T>(bytes);
  }
};

}  // namespace raylite
