#pragma once

#include <poll.h>

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "actors/call_format.hpp"
#include "actors/shared_room.hpp"
#include "base/waker.hpp"
#include "base/wire/network.hpp"
#include "scheduler/records.hpp"

namespace raylite::actors {

/// What has come back for one call.
struct Outcome {
  std::atomic<bool> is_settled = false;
  std::shared_ptr<const void> owner;
  std::string_view result;
  std::exception_ptr failure;
  std::vector<std::string> streamed;  ///< Guarded by its link.
};

/// A call, with room at its start for the header.
struct Outgoing {
  std::string bytes;
  std::shared_ptr<SharedRoom> room;
  size_t shared_bytes = 0;
};

enum class Lane : uint8_t { mailbox, control };

/// This process's line to one actor, through all of its lives. Any thread may use it. Replies are read by whichever
/// thread waits for one, since handing them over from another would add a wake-up to every call.
class Link {
 public:
  static constexpr size_t max_calls_in_flight = 4096;
  static constexpr size_t max_bytes_in_flight = 256 << 20;
  static constexpr size_t max_rooms_in_flight = 16;

  Link(std::shared_ptr<wire::Network> network, const std::string& actor_id);

  /// Waits while the actor is too far behind.
  std::shared_ptr<Outcome> send(Lane lane, Outgoing call);
  /// That wait alone. False if input on `wakeup_fd` ended it.
  bool await_room(int wakeup_fd = -1);
  /// Each takes a descriptor, so further large calls go through the socket.
  bool may_use_shared_room() const { return rooms_in_flight_ < max_rooms_in_flight; }

  /// For an outcome that this process decides. Does nothing to one that is settled.
  void settle(Outcome& outcome, std::string result, std::exception_ptr failure);

  std::vector<std::string> take_streamed(Outcome& outcome);

  /// Takes the head's news of the actor.
  void update(scheduler::ActorInfo info);
  scheduler::ActorInfo info() const;
  bool is_leaving() const { return is_leaving_; }

  /// Reads replies until `is_done`, the deadline, or input on `wakeup_fd`. Returns `is_done`'s last answer.
  static bool wait(std::span<Link* const> links, const std::function<bool()>& is_done, Clock::time_point deadline,
                   int wakeup_fd = -1);

 private:
  struct Unanswered {
    std::shared_ptr<Outcome> outcome;
    size_t bytes = 0;
    std::shared_ptr<SharedRoom> room;
  };
  struct Unsent {
    Lane lane;
    CallHeader header;
    std::string call;
  };

  bool has_room() const;
  void transmit(Unsent unsent);
  void read_replies();
  void take_reply(const wire::Received& reply);
  void check_connection();
  void disconnect();
  /// Reads what has arrived, and lists three descriptors to sleep on. Returns when to look again regardless.
  Clock::time_point enlist(const Waker& waiter, bool checks_connection, std::vector<pollfd>& watched,
                           bool& is_streaming);
  void fail_calls(std::string_view reason);
  void wake_waiters() const;

  std::shared_ptr<wire::Network> network_;
  mutable std::mutex mutex_;
  scheduler::ActorInfo info_;
  uint64_t target_ = 0;
  std::atomic<bool> is_leaving_ = false;
  std::optional<wire::WatchedConnection> mailbox_;
  std::optional<wire::Socket> control_;
  Clock::time_point given_up_at_ = never;  ///< When a broken connection's calls fail, if the head has not said why.
  std::deque<Unsent> unsent_;
  std::unordered_map<uint64_t, Unanswered> unanswered_;
  size_t bytes_in_flight_ = 0;
  std::atomic<size_t> rooms_in_flight_ = 0;
  uint64_t last_call_ = 0;
  std::vector<const Waker*> waiters_;
};

}  // namespace raylite::actors
