#include "trainer/group/member.hpp"

#include "actors/cluster.hpp"
#include "trainer/group/rank_function.hpp"

namespace raylite::group {

GroupMember::Prepared GroupMember::prepare(int generation) {
  std::unique_ptr<collectives::Group> old;
  {
    const std::lock_guard lock(mutex_);
    old = std::move(group_);
    generation_ = generation;
  }
  if (old) {
    old->abort();
    old->confirm_abort();
  }
  old.reset();  // Outside the lock, since it may wait for the device.
  const actors::Cluster& cluster = actors::Cluster::current();
  return {endpoint_.emplace(cluster.network(), cluster.access().node, device(), cluster.access().is_network_trusted)
              .contact,
          device().name()};
}

collectives::Choice GroupMember::join(int index, const std::vector<collectives::Contact>& contacts, CollectiveKind kind,
                                      int64_t timeout_ms) {
  const auto is_local = [&](const collectives::Contact& other) { return other.node == contacts.at(index).node; };
  local_index_ = static_cast<int>(std::count_if(contacts.begin(), contacts.begin() + index, is_local));
  local_size_ = static_cast<int>(std::ranges::count_if(contacts, is_local));
  auto group =
      std::make_unique<collectives::Group>(std::move(endpoint_.value()), index, contacts, kind, Millis(timeout_ms));
  {
    const std::lock_guard lock(mutex_);
    group_ = std::move(group);
    group_->offer(commands_received_);
    if (aborted_generation_ >= generation_) group_->abort();
  }
  return group_->connect();
}

std::string GroupMember::run(const std::string& function, std::string_view arguments) {
  group_->take_agreed_word();  // An earlier run's collectives say nothing about this one's steps.
  return function_named(function)(*this, actors::arguments_in(wire::parse(arguments).get()));
}

void GroupMember::command(std::string command) {
  const std::lock_guard lock(mutex_);
  pending_commands_.push_back(std::move(command));
  ++commands_received_;
  if (group_) group_->offer(commands_received_);
}

void GroupMember::abort(int generation, bool have_all_aborted) {
  const std::lock_guard lock(mutex_);
  aborted_generation_ = generation;
  if (!group_ || generation < generation_) return;
  group_->abort();
  if (have_all_aborted) group_->confirm_abort();
}

fs::path GroupMember::fetch(const store::Blob& file) { return actors::Cluster::current().store().fetch(file); }

/// Each rank offers the number of commands that it has received. The least of these is what all of them can act on.
std::vector<std::string> GroupMember::commit() {
  auto received_by_all = group_->take_agreed_word();
  if (!received_by_all) {
    group_->barrier();
    received_by_all = group_->take_agreed_word();
  }
  const std::lock_guard lock(mutex_);
  const auto not_yet_due = pending_commands_.end() - (commands_received_ - received_by_all.value());
  std::vector<std::string> due(pending_commands_.begin(), not_yet_due);
  pending_commands_.erase(pending_commands_.begin(), not_yet_due);
  return due;
}

}  // namespace raylite::group
