#pragma once

#include <condition_variable>
#include <mutex>

#include "actors/actor.hpp"
#include "trainer/group/messages.hpp"
#include "trainer/group/rank.hpp"

namespace raylite::group {

/// The actor behind each rank of a worker group.
class GroupMember final : private Rank {
 public:
  explicit GroupMember(bool has_gpu);

  std::string run(const Task& task, std::string_view arguments);

  // These arrive as interrupts.
  void join(Formation formation);
  void order(const Orders& orders);
  void command(std::string command);

 private:
  int index() const override { return index_; }
  int size() const override { return size_; }
  int64_t generation() const override { return generation_; }
  int local_index() override;
  int local_size() override;
  Device& device() override;
  collectives::Group& collectives() override;
  fs::path fetch(const store::Blob& file) override;
  std::vector<std::string> commit() override;
  void report(const Event& event) override { tell({.text = event.to_json()}); }
  void elastic(const State& state, const std::function<void()>& body,
               const std::function<void(const Resize&)>& on_resize) override;

  void tell(Notice notice) const;
  void leave_group();
  /// Tells the coordinator that it is `ready`, and waits for a place. Returns why the group changed.
  std::string regroup(Notice ready);
  void apply_orders();
  /// Throws if the run is cancelled meanwhile.
  void await(const std::function<bool()>& condition);

  bool has_gpu_;
  int run_ = 0;
  int index_ = 0;
  int size_ = 0;
  int local_index_ = 0;
  int local_size_ = 0;
  StateKeeper* keeper_ = nullptr;
  bool has_progressed_ = false;
  uint32_t commands_taken_ = 0;

  std::mutex mutex_;  ///< For the rest, which the interrupts touch.
  std::condition_variable changed_;
  std::unique_ptr<collectives::Group> group_;
  int generation_ = 0;
  Formation formation_;
  Orders orders_;
  std::vector<std::string> commands_;
};
RAYLITE_ACTOR(GroupMember, run, join, order, command);

}  // namespace raylite::group
