#include "trainer/group/worker_group.hpp"

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "scheduler/protocol.hpp"
#include "trainer/group/member.hpp"

namespace raylite {
namespace {

using actors::calls_of;
using group::GroupMember;

}  // namespace

WorkerGroup::WorkerGroup(GroupOptions options) : options_(std::move(options)) {
  if (options_.workers < 1) throw Error("a worker group needs at least one worker, not {}", options_.workers);
  if (!options_.on_event) options_.on_event = [](const Event& event) { print_line(event.to_json()); };
  const ActorOptions each{.cpus = options_.cpus,
                          .gpus = options_.gpus,
                          .placement = options_.placement,
                          .wait_seconds = options_.wait_seconds};
  for (auto& handle :
       actors::spawn({actors::class_of<GroupMember>().name, actors::encode_constructor<GroupMember>(options_.gpus > 0),
                      options_.workers, true},
                     each)) {
    members_.emplace_back(std::move(handle));
  }
}

WorkerGroup::~WorkerGroup() {
  try {
    for (const auto& member : members_) member.kill();
  } catch (const std::exception& error) {
    log::warning("the workers will end with their job: {}", error.what());
  }
}

const collectives::Choice& WorkerGroup::form() {
  if (choice_) return *choice_;
  ++generation_;
  std::vector<Future<GroupMember::Prepared>> prepared;
  for (const auto& member : members_) prepared.push_back(member.call<&GroupMember::prepare>(generation_));
  finish_all(calls_of(prepared));
  std::vector<collectives::Contact> contacts;
  devices_.clear();
  for (auto& [contact, device] : get_all(prepared)) {
    contacts.push_back(std::move(contact));
    devices_.push_back(std::move(device));
  }
  collectives::choose_transport(contacts, options_.collective);  // Its error reads better from here than from a rank.

  std::vector<Future<collectives::Choice>> joined;
  for (int index = 0; const auto& member : members_) {
    joined.push_back(
        member.call<&GroupMember::join>(index++, contacts, options_.collective, options_.collective_timeout.count()));
  }
  finish_all(calls_of(joined));
  choice_ = joined[0].get();
  if (choice_->is_fallback) actors::Cluster::current().note_job(choice_->describe());
  return *choice_;
}

std::vector<std::string> WorkerGroup::run_encoded(const std::string& function, const std::string& arguments) {
  form();
  std::vector<Future<std::string>> running;
  for (const auto& member : members_) running.push_back(member.call<&GroupMember::run>(function, arguments));
  finish_all(calls_of(running));
  return get_all(running);
}

/// Passes on events until all have returned, or one has failed. The first failure is the cause of any others.
void WorkerGroup::finish_all(std::vector<const actors::Call*> calls) try {
  std::vector<std::string> reports;
  const auto collect_reports = [&] {
    for (const actors::Call* call : calls) std::ranges::move(call->take_streamed(), std::back_inserter(reports));
    return !reports.empty();
  };
  while (!calls.empty()) {
    const auto ready = actors::Call::wait_any(calls, never, options_.wakeup_fd, collect_reports);
    collect_reports();
    for (const std::string& report : std::exchange(reports, {})) options_.on_event(Event::from_json(report).value());
    if (is_readable(options_.wakeup_fd)) options_.on_wakeup();
    if (!ready) continue;
    calls[*ready]->result();
    calls.erase(calls.begin() + static_cast<ptrdiff_t>(*ready));
  }
} catch (...) {
  abort();
  throw;
}

/// In two rounds, since stopping NCCL on one rank is safe only once the others have voided their queued updates.
void WorkerGroup::abort() {
  const bool uses_nccl = choice_ && choice_->kind == CollectiveKind::nccl;
  choice_.reset();
  std::vector<Future<void>> answers;
  for (const auto& member : members_) answers.push_back(member.interrupt<&GroupMember::abort>(generation_, false));
  const auto deadline = Clock::now() + (uses_nccl ? scheduler::heartbeat_deadline : 0ms);
  for (const actors::Call* answer : calls_of(answers)) actors::Call::wait_any(std::array{answer}, deadline);
  for (const auto& member : members_) member.interrupt<&GroupMember::abort>(generation_, true);
}

void WorkerGroup::send_command(const std::string& command) {
  const std::lock_guard lock(command_mutex_);
  for (const auto& member : members_) member.interrupt<&GroupMember::command>(command);
}

std::vector<scheduler::ActorInfo> WorkerGroup::members() const {
  std::vector<scheduler::ActorInfo> infos;
  for (const auto& member : members_) infos.push_back(member.info());
  return infos;
}

}  // namespace raylite
