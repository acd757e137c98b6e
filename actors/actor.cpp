#include "actors/actor.hpp"

#include "actors/call_format.hpp"
#include "actors/cluster.hpp"

namespace raylite::actors {

scheduler::ActorInfo Handle::info() const {
  const auto link = Cluster::current().link_to(id_);
  Link::wait(
      std::array{link.get()}, [&] { return !link->info().reason.empty() || !link->info().job.empty(); },
      Clock::now() + scheduler::heartbeat_deadline);
  return link->info();
}

void Handle::kill() const { Cluster::current().ask(scheduler::KillActor{id_}); }

std::string Handle::begin_call(std::string_view method) {
  std::string call;
  call.reserve(64);
  call.resize(sizeof(CallHeader));
  wire::Sink sink{call};
  msgpack::packer(sink).pack_array(2).pack(method);
  return call;
}

Call Handle::send(std::string call) const { return send_on(Lane::mailbox, std::move(call)); }

Call Handle::send_at_once(std::string call) const { return send_on(Lane::control, std::move(call)); }

Call Handle::send_on(Lane lane, std::string call) const {
  if (id_.empty()) throw Error("this handle names no actor");
  auto link = Cluster::current().link_to(id_);
  auto outcome = link->send(lane, std::move(call));
  return {std::move(link), std::move(outcome)};
}

}  // namespace raylite::actors
