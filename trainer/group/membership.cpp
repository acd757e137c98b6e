// The coordinator's decisions. Each looks at how things stand, and does nothing if nothing is due.

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/group/coordinator.hpp"

namespace raylite::group {

bool Coordinator::any(bool (*test)(const Slot::Life&)) const { return std::ranges::any_of(slots_, test, &Slot::life); }

void Coordinator::decide() {
  see_leavers_out();
  watch_stragglers();
  release_if_finished();
  form_if_ready();
  const bool is_ending = run_.is_released || any([](const Slot::Life& life) { return life.result.has_value(); });
  for (Slot& slot : slots_) {
    if (!is_ending || !slot.life.call || slot.life.is_awaited) continue;
    dismiss(slot, {});  // It came too late.
    const std::lock_guard lock(slots_mutex_);
    slot = {slot.number};
  }
  if (options_.min_workers > 0 && !is_ending) fill_vacancies();
}

void Coordinator::take_loss(Slot& slot, const std::string& what) {
  const Slot::Life life = std::exchange(slot.life, {});
  const std::string cause = life.dismissal.empty() ? what : fmt::format("rank {} {}", slot.number, life.dismissal);
  if (options_.min_workers == 0 || (run_.has_formed && !run_.is_elastic && !task_.keeps_group))
    throw ActorLost("{}", cause);
  {
    const std::lock_guard lock(slots_mutex_);
    slot.actor.reset();
  }
  if (!life.is_leaving && ++slot.failures > options_.max_restarts) {
    // It is never given up while the others can go on: what kills it, such as a run of pre-emptions, may pass.
    constexpr int most_doublings = 6;
    const Millis pause = life.dismissal.empty() ? 1s : options_.collective_timeout;  // A hang held all up that long.
    slot.rests_until =
        Clock::now() + pause * (1 << std::min(slot.failures - options_.max_restarts - 1, most_doublings));
  }
  if (life.is_in_group) {
    run_.change = cause;
    run_.failure.clear();
    if (!run_.is_released && !life.ready) abort_generation();
    is_group_sound_ = false;
  }
  log::warning("{}", cause);

  const auto is_in_use = [this](const Slot& other) { return other.failures <= options_.max_restarts; };
  if (std::ranges::count_if(slots_, is_in_use) < least_)
    throw ActorLost("giving up after {} without progress: {}", counted(options_.max_restarts, "restart"), cause);
  const bool is_state_held = any([](const Slot::Life& other) { return other.holds_state; });
  const bool may_be_held = any([](const Slot::Life& other) { return other.is_in_group && !other.ready; });
  if (run_.has_progressed && !is_state_held && !may_be_held) throw StateLost("{}", cause);
}

void Coordinator::fill_vacancies() {
  constexpr double for_ever = 1e9;
  for (Slot& slot : slots_) {
    if (!slot.is_vacant() || Clock::now() < run_.hire_at) continue;
    try {
      hire(std::array{&slot}, for_ever);
      start(slot);
    } catch (const Error&) {
      run_.hire_at = Clock::now() + 1s;  // The head is away. Those that are left go on meanwhile.
    }
  }
}

void Coordinator::ask_to_regroup(const std::string& reason) {
  if (std::exchange(orders_.regroup, generation_) == generation_) return;
  if (run_.change.empty()) run_.change = reason;
  give_orders();
}

/// A worker on a node that is leaving goes at a step's end, if another has the state.
void Coordinator::see_leavers_out() {
  const bool is_state_safe = any([](const Slot::Life& life) { return life.holds_state && !life.is_leaving; });
  for (Slot& slot : slots_) {
    Slot::Life& life = slot.life;
    if (!life.is_leaving || !life.call || !life.dismissal.empty() || run_.is_released) continue;
    if (!life.is_in_group || !run_.is_elastic || (is_state_safe && life.ready)) {
      dismiss(slot, "left with its node");
    } else if (is_state_safe) {
      ask_to_regroup(fmt::format("rank {} left with its node", slot.number));
    } else if (options_.on_stranded) {
      options_.on_stranded(fmt::format("rank {} left with its node", slot.number));
    }
  }
}

/// A rank that others wait for, but that waits for nobody, is the one that holds them up.
void Coordinator::watch_stragglers() {
  const bool names = Clock::now() > run_.name_stragglers_at;
  const bool drops = Clock::now() > run_.drop_stragglers_at;
  for (Slot& slot : slots_) {
    if (!slot.life.is_in_group || slot.life.ready || !slot.life.call) continue;
    if (names && !slot.life.is_stalled)
      log::warning("rank {} on node {} makes no progress, and the others wait for it", slot.number,
                   slot.actor->info().node);
    if (names) slot.life.is_stalled = false;
    if (drops) dismiss(slot, fmt::format("made no progress for {} s", options_.collective_timeout / 1.0s));
  }
  if (names) run_.name_stragglers_at = never;
  if (drops) run_.drop_stragglers_at = never;
}

void Coordinator::release_if_finished() {
  if (!run_.is_elastic || run_.is_released || orders_.abort == generation_) return;
  if (any([](const Slot::Life& life) { return life.is_in_group && !life.is_finished; })) return;
  if (!any([](const Slot::Life& life) { return life.is_finished; })) return;
  run_.is_released = true;
  orders_.release = generation_;
  give_orders();
}

void Coordinator::say_waiting(const std::string& message) {
  if (std::exchange(run_.waiting_for, message) != message) options_.on_event(Event("waiting").set("message", message));
}

void Coordinator::wait_for_more() {
  const auto is_placed = [](const Slot& slot) {
    return slot.actor && slot.actor->info().state != scheduler::ActorState::waiting;
  };
  const auto placed = std::ranges::count_if(slots_, is_placed);
  const bool is_head_away = Clock::now() < run_.hire_at;
  const bool has_vacancy = !is_head_away && std::ranges::any_of(slots_, &Slot::is_vacant);
  if (placed >= least_ || has_vacancy) return;  // A replacement is only a moment away.
  say_waiting(is_head_away ? "waiting for the head, to replace a worker"
                           : fmt::format("waiting for workers: it needs {}, and there is room for {}", least_, placed));
  run_.short_since = is_head_away ? never : std::min(run_.short_since, Clock::now());
  if (run_.is_elastic && options_.on_stranded && run_.short_since < Clock::now() - 2s)
    options_.on_stranded(run_.change);
}

void Coordinator::form_if_ready() {
  std::vector<Slot*> ready;
  for (Slot& slot : slots_) {
    if (!slot.life.ready || !slot.life.dismissal.empty() || (run_.is_released && !slot.life.is_awaited)) continue;
    if (run_.has_formed && !slot.life.is_awaited && !slot.life.ready->is_elastic) {
      throw Error("rank {} joined late and used the group outside elastic(), where the others no longer are",
                  slot.number);
    }
    ready.push_back(&slot);
  }
  if (ready.empty()) return;
  if (any([](const Slot::Life& life) { return life.result.has_value(); })) {
    throw Error("rank {} waits for a collective that a rank which has returned never joined", ready[0]->number);
  }
  if (any([](const Slot::Life& life) { return life.is_awaited && (!life.ready || !life.dismissal.empty()); })) {
    const auto joiner = std::ranges::find_if(ready, [](const Slot* slot) { return !slot->life.is_awaited; });
    if (joiner != ready.end() && run_.is_elastic) ask_to_regroup("a worker joined");
    return;
  }

  const bool is_spoiled =
      any([](const Slot::Life& life) { return life.ready && life.ready->holding == StateKeeper::Holding::spoiled; });
  if ((run_.has_progressed || is_spoiled) && !run_.is_released &&
      !any([](const Slot::Life& life) { return life.holds_state; })) {
    throw StateLost("{}", run_.change);
  }
  if (std::ssize(ready) < least_) wait_for_more();
  if (std::ssize(ready) < least_) return;
  if (!run_.failure.empty() && ++run_.unexplained_failures > options_.max_restarts)
    throw CollectiveError("{}", run_.failure);
  form(ready);
}

void Coordinator::form(const std::vector<Slot*>& ranks) {
  std::string reason = !run_.failure.empty() ? run_.failure : run_.change.empty() ? "a worker joined" : run_.change;
  const bool is_resize = run_.is_elastic && !run_.is_released;
  Formation formation{++generation_,
                      0,
                      {},
                      options_.collective,
                      options_.collective_timeout.count(),
                      is_resize ? std::move(reason) : ""};
  lineup_ = {};
  scheduler::SetRanks news;
  for (const Slot* slot : ranks) {
    formation.contacts.push_back(slot->life.ready->contact);
    lineup_.devices.push_back(slot->life.ready->device);
    lineup_.members.push_back(slot->actor->info());
    lineup_.members.back().rank = static_cast<int>(news.actors.size());
    news.actors.push_back(slot->actor->id());
  }
  lineup_.choice = collectives::choose_transport(formation.contacts, options_.collective);
  run_ = {.arguments = std::move(run_.arguments),
          .has_formed = true,
          .is_elastic = ranks[0]->life.ready->is_elastic,
          .has_progressed = run_.has_progressed && is_resize,

          .unexplained_failures = run_.unexplained_failures};
  task_.keeps_group = false;
  is_group_sound_ = true;
  for (Slot* slot : ranks) {
    Slot::Life& life = slot->life;
    life = {.call = life.call,
            .is_awaited = true,
            .is_in_group = true,
            .holds_state = life.holds_state,
            .is_leaving = life.is_leaving};
    slot->actor->interrupt<&GroupMember::join>(formation);
    ++formation.index;
  }
  if (options_.min_workers > 0) actors::Cluster::current().tell(std::move(news));
}

}  // namespace raylite::group
