#include "actors/actor.hpp"

#include "actors/call_format.hpp"
#include "actors/cluster.hpp"
#include "base/bytes.hpp"

namespace raylite::actors {

namespace {

std::shared_ptr<Link> link_to(const std::string& id) {
  if (id.empty()) throw Error("this handle names no actor");
  return Cluster::current().link_to(id);
}

scheduler::ActorInfo await_news(Link& link) {
  const auto has_news = [&] { return link.info().state == scheduler::ActorState::ended || !link.info().job.empty(); };
  if (!has_news()) Link::wait(std::array{&link}, has_news, Clock::now() + scheduler::heartbeat_deadline);
  return link.info();
}

}  // namespace

scheduler::ActorInfo Handle::info() const { return await_news(*link_to(id_)); }

void Handle::kill() const { Cluster::current().ask(scheduler::KillActor{id_}); }

Call Handle::send(std::string_view method, const std::function<void(wire::Sink&)>& write_arguments,
                  bool at_once) const {
  auto link = link_to(id_);
  Outgoing call;
  call.bytes.reserve(96);
  call.bytes.resize(sizeof(CallHeader));
  wire::Sink sink(std::move(call.bytes), [&]() -> std::span<char> {
    const std::string& own_node = Cluster::current().access().node;
    if (!at_once) link->await_room();
    if (own_node.empty() || !link->may_use_shared_room() || await_news(*link).node != own_node) return {};
    return (call.room = SharedRoom::lease())->buffer.as<char>();
  });
  wire::Packer(sink).pack_array(2).pack(method);
  write_arguments(sink);
  if (sink.is_in_room()) {
    call.shared_bytes = sink.size();
    call.room->used_bytes = std::max(call.room->used_bytes, call.shared_bytes);
    call.bytes =
        std::string(sizeof(CallHeader), '\0').append(bytes_of(locate_shareable(call.room->buffer.data()).value()));
  } else {
    call.bytes = sink.take();
  }
  auto outcome = link->send(at_once ? Lane::control : Lane::mailbox, std::move(call));
  return {std::move(link), std::move(outcome)};
}

}  // namespace raylite::actors
