#pragma once

#include <mutex>

#include "actors/actor.hpp"
#include "base/device/gpu_module.hpp"
#include "trainer/group/rank.hpp"

namespace raylite::group {

/// The actor behind each rank of a worker group.
class GroupMember final : private Rank {
 public:
  struct Prepared {
    collectives::Contact contact;
    std::string device;
    RAYLITE_FIELDS(contact, device)
  };

  explicit GroupMember(bool has_gpu) : has_gpu_(has_gpu) {}

  Prepared prepare(int generation);
  collectives::Choice join(int index, const std::vector<collectives::Contact>& contacts, CollectiveKind kind,
                           int64_t timeout_ms);
  std::string run(const std::string& function, std::string_view arguments);

  // These two arrive as interrupts.
  void command(std::string command);
  void abort(int generation, bool have_all_aborted);

 private:
  int index() const override { return group_->rank(); }
  int size() const override { return group_->size(); }
  int local_index() const override { return local_index_; }
  int local_size() const override { return local_size_; }
  Device& device() override { return has_gpu_ ? gpu_device() : host_device(); }
  collectives::Group& collectives() override { return *group_; }
  fs::path fetch(const store::Blob& file) override;
  std::vector<std::string> commit() override;
  void report(const Event& event) override { this_actor::stream(event.to_json()); }

  bool has_gpu_;
  std::optional<collectives::Endpoint> endpoint_;
  int local_index_ = 0;
  int local_size_ = 0;

  std::mutex mutex_;  ///< For what the interrupts touch.
  std::unique_ptr<collectives::Group> group_;
  int generation_ = 0;
  int aborted_generation_ = 0;  ///< An abort can overtake the calls that form its group, or trail those of the next.
  std::vector<std::string> pending_commands_;
  uint32_t commands_received_ = 0;
};
RAYLITE_ACTOR(GroupMember, prepare, join, run, command, abort);

}  // namespace raylite::group
