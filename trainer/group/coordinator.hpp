#pragma once

#include <list>

#include "trainer/group/member.hpp"
#include "trainer/group/options.hpp"

namespace raylite::group {

/// The driver's side of a worker group. It alone decides who is in each generation, so there is never more than one.
class Coordinator {
 public:
  explicit Coordinator(GroupOptions options);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  std::vector<std::string> run(const std::string& function, const std::string& arguments);
  void send_command(const std::string& command);
  void accept_any_size() { least_ = 1; }
  const Lineup& lineup() const { return lineup_; }

 private:
  /// One place in the group. A replacement takes over its number, which keeps the ranks' order.
  struct Slot {
    int number = 0;
    int failures = 0;  ///< Since it last made progress.
    Clock::time_point rests_until{};
    std::string next_id;  ///< Kept until the head has answered, since a request that failed may yet arrive.
    std::optional<Actor<GroupMember>> actor;

    // The rest is about this actor in this run.
    struct Life {
      std::optional<Future<std::string>> call;
      std::optional<std::string> result;
      std::optional<Notice> ready;
      bool is_awaited = false;  ///< The next generation does not form without it.
      bool is_in_group = false;
      bool holds_state = false;
      bool is_stalled = false;
      bool is_finished = false;
      bool is_leaving = false;
      std::string dismissal;  ///< Why the coordinator killed it, if it did.
    } life;

    bool is_vacant() const { return !actor && Clock::now() >= rests_until; }
  };

  // coordinator.cpp: running a function.
  void begin_run();
  void await_news();
  void take_notice(Slot& slot, Notice notice);
  void take_outcome(Slot& slot);
  void cancel_run();
  void hire(std::span<Slot* const> slots, double wait_seconds);
  void start(Slot& slot);
  void dismiss(Slot& slot, std::string why);
  void give_orders();
  void abort_generation();

  // membership.cpp: who should be in the group.
  void decide();
  void take_loss(Slot& slot, const std::string& what);
  void fill_vacancies();
  void see_leavers_out();
  void wait_for_more();
  void watch_stragglers();
  void form_if_ready();
  void form(const std::vector<Slot*>& ranks);
  void release_if_finished();
  void ask_to_regroup(const std::string& reason);
  void say_waiting(const std::string& message);
  bool any(bool (*test)(const Slot::Life&)) const;

  GroupOptions options_;
  int least_;
  std::mutex slots_mutex_;  ///< Between `send_command` and changes to the actors.
  std::list<Slot> slots_;
  std::vector<std::string> commands_;
  Orders orders_;
  int generation_ = 0;
  bool is_group_sound_ = false;
  Lineup lineup_;
  Task task_;

  struct Run {
    std::string arguments;
    bool has_formed = false;
    bool is_elastic = false;
    bool has_progressed = false;
    bool is_released = false;
    Clock::time_point short_since = never;
    std::string change;   ///< Why the next generation differs.
    std::string failure;  ///< Of this generation, if no loss explains it.
    int unexplained_failures = 0;
    std::string waiting_for;
    Clock::time_point name_stragglers_at = never;
    Clock::time_point drop_stragglers_at = never;
    Clock::time_point hire_at{};
  } run_;
};

}  // namespace raylite::group
