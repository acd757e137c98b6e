#include "trainer/group/member.hpp"

#include <csignal>

#include "actors/cluster.hpp"
#include "base/device/gpu_module.hpp"
#include "trainer/group/rank_function.hpp"

namespace raylite::group {
namespace {

/// Takes an elastic function from a commit to the next generation. It is no std::exception, so that it is not caught.
struct GroupIsChanging {};

}  // namespace

GroupMember::GroupMember(bool has_gpu) : has_gpu_(has_gpu) {
  std::signal(SIGTERM, SIG_IGN);  // Where every process gets one, the driver still needs its ranks to save their work.
}

std::string GroupMember::run(const Task& task, std::string_view arguments) {
  run_ = task.run;
  if (!task.keeps_group) leave_group();
  if (group_) {
    group_->take_agreed_word();  // An earlier run's collectives say nothing about this one's steps.
  } else {
    index_ = task.index;
    size_ = task.size;
  }
  return function_named(task.function)(*this, actors::arguments_in(wire::parse(arguments).get()));
}

void GroupMember::join(Formation formation) {
  const std::lock_guard lock(mutex_);
  formation_ = std::move(formation);
  changed_.notify_all();
}

void GroupMember::order(const Orders& orders) {
  const std::lock_guard lock(mutex_);
  orders_ = orders;
  apply_orders();
}

void GroupMember::command(std::string command) {
  const std::lock_guard lock(mutex_);
  commands_.push_back(std::move(command));
  apply_orders();
}

/// Each rank offers how many commands it has, and in the lowest bit whether to regroup. All act on the least offer.
void GroupMember::apply_orders() {
  changed_.notify_all();
  if (!group_) return;
  group_->offer(static_cast<uint32_t>(2 * commands_.size()) + (orders_.regroup >= generation_ ? 1 : 0));
  if (orders_.abort >= generation_) group_->abort();
  if (orders_.all_have_aborted >= generation_) group_->confirm_abort();
}

void GroupMember::tell(Notice notice) const {
  notice.generation = generation_;
  this_actor::stream(wire::encode(notice));
}

void GroupMember::await(const std::function<bool()>& condition) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return orders_.cancel_run >= run_ || condition(); });
  if (orders_.cancel_run >= run_) throw Error("the run was cancelled");
}

void GroupMember::leave_group() {
  if (group_) group_->wind_down();  // While the interrupts can still reach it.
  std::unique_ptr<collectives::Group> old;
  const std::lock_guard lock(mutex_);
  old.swap(group_);
}

std::string GroupMember::regroup(Notice ready) {
  leave_group();
  const actors::Cluster& cluster = actors::Cluster::current();
  collectives::Endpoint endpoint(cluster.network(), cluster.access().node, device(),
                                 cluster.access().is_network_trusted);
  ready.kind = Notice::Kind::ready;
  ready.contact = endpoint.contact;
  ready.device = device().name();
  tell(ready);

  Formation formation;
  await([&] {
    formation = formation_;
    return formation.generation > generation_ && formation.contacts[formation.index].secret == endpoint.contact.secret;
  });
  const auto& contacts = formation.contacts;
  const auto is_local = [&](const collectives::Contact& other) { return other.node == cluster.access().node; };
  index_ = formation.index;
  size_ = static_cast<int>(contacts.size());
  local_index_ = static_cast<int>(std::count_if(contacts.begin(), contacts.begin() + index_, is_local));
  local_size_ = static_cast<int>(std::ranges::count_if(contacts, is_local));
  has_progressed_ = false;
  {
    const std::lock_guard lock(mutex_);
    generation_ = formation.generation;
    group_ = std::make_unique<collectives::Group>(std::move(endpoint), index_, contacts, formation.kind,
                                                  Millis(formation.timeout_ms));
    apply_orders();
  }
  group_->on_long_wait([this, thread = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == thread) tell({Notice::Kind::stalled});
  });
  const collectives::Choice& choice = group_->connect();
  if (keeper_ != nullptr) commands_taken_ = keeper_->synchronize(*group_, commands_taken_);
  group_->take_agreed_word();
  tell({.kind = Notice::Kind::joined, .choice = choice});
  return formation.reason;
}

collectives::Group& GroupMember::collectives() {
  if (!group_) regroup({});
  return *group_;
}

int GroupMember::local_index() {
  collectives();
  return local_index_;
}

int GroupMember::local_size() {
  collectives();
  return local_size_;
}

Device& GroupMember::device() { return has_gpu_ ? gpu_device() : host_device(); }

fs::path GroupMember::fetch(const store::Blob& file) { return actors::Cluster::current().store().fetch(file); }

std::vector<std::string> GroupMember::commit() {
  auto word = collectives().take_agreed_word();
  if (!word) {
    group_->barrier();
    word = group_->take_agreed_word();
  }
  if (keeper_ != nullptr) {
    keeper_->commit(commands_taken_);
    if (!std::exchange(has_progressed_, true)) tell({Notice::Kind::progressed});
    if (word.value() % 2 == 1) throw GroupIsChanging();
  }
  const uint32_t first = std::exchange(commands_taken_, std::max(commands_taken_, word.value() / 2));
  if (first == commands_taken_) return {};
  const std::lock_guard lock(mutex_);
  return {commands_.begin() + first, commands_.begin() + commands_taken_};
}

void GroupMember::elastic(const State& state, const std::function<void()>& body,
                          const std::function<void(const Resize&)>& on_resize) {
  if (keeper_ != nullptr) throw Error("elastic() cannot be nested");
  StateKeeper keeper(state);
  const std::unique_ptr<StateKeeper*, void (*)(StateKeeper**)> forget(&(keeper_ = &keeper),
                                                                      [](StateKeeper** own) { *own = nullptr; });
  for (Notice ready{.is_elastic = true};;) {
    try {
      ready.holding = keeper.holding();
      const std::string reason = regroup(std::exchange(ready, {.is_elastic = true}));
      if (on_resize && !reason.empty()) on_resize({size_, reason});
      body();
      // A rank that is a step behind may yet need this one's state.
      tell({Notice::Kind::finished});
      bool is_released = false;
      await([&] { return (is_released = orders_.release >= generation_) || orders_.abort >= generation_; });
      if (is_released) return;
    } catch (const GroupIsChanging&) {  // NOLINT(bugprone-empty-catch)
    } catch (const CollectiveError& error) {
      ready.text = error.what();
      ready.timed_out = dynamic_cast<const CollectiveTimedOut*>(&error) != nullptr;
      if (group_) group_->abort();
    }
  }
}

}  // namespace raylite::group
