#include "trainer/group/coordinator.hpp"

#include "actors/cluster.hpp"
#include "actors/runtime.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace raylite::group {

Coordinator::Coordinator(GroupOptions options)
    : options_(std::move(options)), least_(options_.min_workers > 0 ? options_.min_workers : options_.workers) {
  if (least_ < 1 || least_ > options_.workers)
    throw Error("a worker group cannot have from {} to {} workers", least_, options_.workers);
  if (!options_.on_event) options_.on_event = [](const Event& event) { print_line(event.to_json()); };
  std::vector<Slot*> gang;
  for (int number = 0; number < options_.workers; ++number) gang.push_back(&slots_.emplace_back(Slot{number}));
  hire(std::span(gang).first(least_), options_.wait_seconds);
}

Coordinator::~Coordinator() {
  for (Slot& slot : slots_) dismiss(slot, {});
}

void Coordinator::hire(std::span<Slot* const> slots, double wait_seconds) {
  std::string& id = slots[0]->next_id;
  if (slots.size() == 1 && id.empty()) id = random_hex(8);
  const auto handles = actors::spawn(
      {actors::class_of<GroupMember>().name,
       actors::encode_constructor<GroupMember>(options_.gpus > 0 && options_.computes_on_gpus),
       static_cast<int>(slots.size()),
       slots[0]->number,
       {},
       id},
      {.cpus = options_.cpus, .gpus = options_.gpus, .placement = options_.placement, .wait_seconds = wait_seconds});
  id.clear();
  const std::lock_guard lock(slots_mutex_);
  for (auto handle = handles.begin(); Slot * slot : slots) {
    const auto& actor = slot->actor.emplace(*handle++);
    for (const std::string& command : commands_) actor.interrupt<&GroupMember::command>(command);
  }
}

void Coordinator::start(Slot& slot) {
  task_.index = slot.number;
  slot.life = {.call = slot.actor->call<&GroupMember::run>(task_, run_.arguments)};
}

void Coordinator::dismiss(Slot& slot, std::string why) {
  slot.life.dismissal = std::move(why);
  try {
    if (slot.actor) slot.actor->kill();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without the head, it ends with its job.
  }
}

void Coordinator::send_command(const std::string& command) {
  const std::lock_guard lock(slots_mutex_);
  commands_.push_back(command);
  for (const Slot& slot : slots_) {
    if (slot.actor) slot.actor->interrupt<&GroupMember::command>(command);
  }
}

void Coordinator::give_orders() {
  for (const Slot& slot : slots_) {
    if (slot.actor) slot.actor->interrupt<&GroupMember::order>(orders_);
  }
}

/// Stopping NCCL on one rank is safe only once the others have voided their queued updates.
void Coordinator::abort_generation() {
  is_group_sound_ = false;
  if (std::exchange(orders_.abort, generation_) == generation_) return;
  if (lineup_.choice.kind == CollectiveKind::nccl) {
    std::vector<Future<void>> answers;
    for (const Slot& slot : slots_) {
      if (slot.actor && slot.life.is_in_group) answers.push_back(slot.actor->interrupt<&GroupMember::order>(orders_));
    }
    const auto deadline = Clock::now() + scheduler::heartbeat_deadline;
    for (const actors::Call* answer : actors::calls_of(answers)) actors::Call::wait_any(std::array{answer}, deadline);
  }
  orders_.all_have_aborted = generation_;
  give_orders();
}

std::vector<std::string> Coordinator::run(const std::string& function, const std::string& arguments) try {
  task_ = {task_.run + 1, function, 0, options_.workers, is_group_sound_};
  run_ = {.arguments = arguments, .has_formed = is_group_sound_};
  begin_run();
  for (decide(); any([](const Slot::Life& life) { return life.call.has_value(); }) ||
                 !any([](const Slot::Life& life) { return life.result.has_value(); });
       decide()) {
    await_news();
  }
  std::vector<std::string> results;
  for (Slot& slot : slots_) {
    if (slot.life.result) results.push_back(std::move(*slot.life.result));
  }
  return results;
} catch (...) {
  cancel_run();
  throw;
}

void Coordinator::begin_run() {
  for (Slot& slot : slots_) {
    slot.life = {};
    if (slot.actor) start(slot);
  }
  if (options_.min_workers > 0) fill_vacancies();
  // The first generation waits for the least number, and for any others that there was room for at once.
  for (Slot& slot : slots_) {
    if (!slot.actor) continue;
    const bool is_queued = slot.actor->info().state == scheduler::ActorState::waiting;
    slot.life.is_awaited = !is_queued || slot.number < least_;
    slot.life.is_in_group = is_group_sound_ && slot.life.is_awaited;
    if (is_queued && slot.number < least_) say_waiting("waiting for room for " + counted(least_, "worker"));
  }
}

void Coordinator::cancel_run() {
  orders_.cancel_run = task_.run;
  abort_generation();
  give_orders();
}

void Coordinator::await_news() {
  std::vector<const actors::Call*> calls;
  for (const Slot& slot : slots_) {
    if (slot.life.call) calls.push_back(&*slot.life.call);
  }
  std::vector<std::pair<Slot*, std::string>> notices;
  const auto gather = [&] {
    bool is_anyone_leaving = false;
    for (Slot& slot : slots_) {
      if (!slot.life.call) continue;
      for (std::string& notice : slot.life.call->take_streamed()) notices.emplace_back(&slot, std::move(notice));
      if (!slot.life.is_leaving && slot.life.call->is_actor_leaving()) is_anyone_leaving = slot.life.is_leaving = true;
    }
    return is_anyone_leaving || !notices.empty();
  };
  actors::Call::wait_any(calls, Clock::now() + 1s, options_.wakeup_fd, gather);

  // A call's notices come before its end, so they are gathered after the ends are known.
  std::vector<Slot*> ended;
  for (Slot& slot : slots_) {
    if (slot.life.call && slot.life.call->is_settled()) ended.push_back(&slot);
  }
  gather();
  for (const auto& [slot, notice] : notices) take_notice(*slot, wire::decode<Notice>(notice));
  if (is_readable(options_.wakeup_fd)) options_.on_wakeup();
  for (Slot* slot : ended) take_outcome(*slot);
}

void Coordinator::take_notice(Slot& slot, Notice notice) {
  const bool is_current = notice.generation == generation_;
  switch (notice.kind) {
    case Notice::Kind::event: return options_.on_event(Event::from_json(notice.text).value());
    case Notice::Kind::ready:
      slot.life.holds_state = notice.holding == StateKeeper::Holding::whole;
      if (is_current && !notice.text.empty()) {
        if (orders_.abort < generation_) run_.failure = fmt::format("rank {}: {}", slot.number, notice.text);
        if (notice.timed_out)
          run_.drop_stragglers_at =
              std::min(run_.drop_stragglers_at, Clock::now() + std::min<Millis>(options_.collective_timeout, 10s));
        abort_generation();
      }
      slot.life.ready = std::move(notice);
      return;
    case Notice::Kind::joined:
      slot.life.holds_state = run_.is_elastic;
      if (!is_current || slot.actor->id() != lineup_.members[0].id) return;
      lineup_.choice = notice.choice;
      if (options_.on_formed) options_.on_formed(lineup_);
      if (notice.choice.is_fallback) actors::Cluster::current().note_job({.note = notice.choice.describe()});
      return;
    case Notice::Kind::progressed:
      slot.failures = run_.unexplained_failures = 0;
      run_.has_progressed = true;
      return;
    case Notice::Kind::stalled:
      slot.life.is_stalled = true;
      run_.name_stragglers_at =
          std::min(run_.name_stragglers_at, Clock::now() + std::min<Millis>(options_.collective_timeout / 4, 5s));
      return;
    case Notice::Kind::finished: slot.life.is_finished = is_current;
  }
}

void Coordinator::take_outcome(Slot& slot) {
  if (!slot.life.call) return;
  try {
    slot.life.result = std::exchange(slot.life.call, std::nullopt)->get();
  } catch (const ActorLost& loss) {
    take_loss(slot, loss.what());
  } catch (const ActorThrew& error) {
    if (run_.is_elastic && !slot.life.is_awaited) {  // A joiner, which the others do not need.
      dismiss(slot, {});
      return take_loss(slot, error.what());
    }
    // Outside elastic(), a rank may see a peer's death before the coordinator does.
    if (std::string_view(error.what()).find(collectives::peer_is_gone) == std::string_view::npos) throw;
    for (const auto deadline = Clock::now() + 1s; Clock::now() < deadline;) await_news();
    throw;
  }
}

}  // namespace raylite::group
