#include "scheduler/head/head.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace raylite::scheduler {
namespace {

constexpr size_t actors_remembered = 10'000;

template <class Records>
void forget_oldest(Records& records, std::deque<std::string>& ended, size_t remembered) {
  for (; ended.size() > remembered; ended.pop_front()) records.erase(ended.front());
}

}  // namespace

void Head::handle(Millis now, const Request& request) {
  now_ = now;
  Message reply = Refusal{"this is a head, and that request is not for one"};
  try {
    std::visit(
        [&, this](const auto& message) {
          if constexpr (requires { this->answer(request.sender, message); }) reply = answer(request.sender, message);
        },
        request.envelope.message);
  } catch (const Error& error) {
    reply = Refusal{error.what()};
  }
  if (request.envelope.request != 0)
    outgoing_.push_back({request.sender, {request.envelope.request, std::move(reply)}});
}

void Head::tick(Millis now) {
  now_ = now;
  for (auto& [id, node] : nodes_) {
    if (node.info.alive && now - node.last_heard > heartbeat_deadline) lose_node(node, "stopped answering");
  }
  if (now - last_probe_ >= heartbeat_interval) {
    last_probe_ = now;
    // Sending is how a listener learns that a connection has closed.
    for (auto& [id, job] : jobs_) {
      if (job.driver || job.driver_ended) continue;
      if (job.attached_driver) notify({*job.attached_driver}, Done{});
      if (!job.attached_driver && now > heartbeat_deadline)
        end_driver(job, exit_failed, "its program did not find the restarted head");
    }
    queue_may_move_ = true;  // A gang's deadline may have passed.
  }
  for (size_t index = 0; index + jobs_remembered < ended_jobs_.size(); ++index)
    changed_jobs_.insert(ended_jobs_[index]);
  forget_oldest(jobs_, ended_jobs_, jobs_remembered);
  forget_oldest(actors_, ended_actors_, actors_remembered);
}

void Head::connection_closed(const wire::Peer& peer) {
  for (auto& [id, job] : jobs_) {
    if (job.attached_driver == peer) end_driver(job, exit_failed, "its program ended abruptly");
  }
  for (auto& [id, actor] : actors_) actor.watchers.erase(peer);
}

void Head::shut_down() {
  shutting_down_ = true;
  for (auto& [id, job] : jobs_) cancel(job);
}

std::vector<Head::Outgoing> Head::take_outgoing() {
  const size_t fresh = std::exchange(unexamined_gangs_, 0);
  auto gang =
      std::exchange(queue_may_move_, false) ? queue_.begin() : std::prev(queue_.end(), static_cast<ptrdiff_t>(fresh));
  while (gang != queue_.end()) gang = try_to_place(*gang) ? queue_.erase(gang) : std::next(gang);
  if (shutting_down_ && !finished_ && jobs_.size() == ended_jobs_.size()) {
    for (const auto& [id, node] : nodes_) orders_[id].shut_down = true;
    finished_ = true;
  }
  for (auto& [node, orders] : std::exchange(orders_, {})) {
    if (const wire::Peer& peer = nodes_.at(node).peer; !peer.empty())
      outgoing_.push_back({peer, {0, std::move(orders)}});
  }
  return std::exchange(outgoing_, {});
}

Message Head::answer(const wire::Peer&, const GetStatus&) const {
  Status status{.head_pid = pid_};
  for (const auto& [id, node] : nodes_) {
    status.nodes.push_back(node.info);
    if (node.info.alive && node.load) status.loads[id] = *node.load;
  }
  for (const auto& [id, job] : jobs_) status.jobs.push_back(job.info);
  for (const auto& [id, actor] : actors_) {
    if (actor.info.state != ActorState::ended) status.actors.push_back(actor.info);
  }
  std::ranges::stable_partition(status.nodes, &NodeInfo::beside_head);
  std::ranges::sort(status.jobs, {}, &JobInfo::submitted_at);
  std::ranges::stable_sort(status.actors, {}, [](const ActorInfo& actor) { return std::tie(actor.job, actor.rank); });
  return status;
}

void Head::notify(const std::set<wire::Peer>& watchers, const Message& news) {
  for (const auto& watcher : watchers) outgoing_.push_back({watcher, {0, news}});
}

}  // namespace raylite::scheduler
