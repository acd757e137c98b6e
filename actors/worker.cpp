#include "actors/worker.hpp"

#include <future>

#include "actors/actor.hpp"
#include "actors/call_format.hpp"
#include "base/bytes.hpp"

namespace raylite::actors {
namespace {

struct Instance {
  const ClassEntry* entry = nullptr;
  std::shared_ptr<void> actor;
};

struct CurrentCall {
  wire::Socket* socket;
  wire::Peer caller;
  uint64_t number;

  std::string begin_reply(ReplyKind kind) const { return std::string(bytes_of(ReplyHeader{number, kind})); }
  void reply(ReplyKind kind, std::string_view content) const {
    socket->send_to(caller, begin_reply(kind).append(content));
  }
};

/// A call whose method returned a future.
struct Deferred : Call {
  CurrentCall origin;
};

/// One socket's calls. Each has its own thread.
struct Desk {
  wire::Socket socket;
  ViewCache rooms;
  std::vector<Deferred> deferred;
};

/// Exists so that any program can be asked for its classes.
struct Catalog {};
RAYLITE_ACTOR(Catalog);

thread_local const CurrentCall* current_call = nullptr;
const scheduler::ActorInfo* own_info = nullptr;

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

class Worker {
 public:
  Worker(Cluster& cluster, const scheduler::Launch& launch)
      : launch_(launch),
        target_(target_of(launch.actor.value().id, launch.actor.value().restarts)),
        mailbox_{cluster.network().listen(max_call_bytes)},
        control_{cluster.network().listen(max_call_bytes)},
        agent_(cluster.network().connect(cluster.access().agent_address, scheduler::max_message_bytes)),
        heartbeat_(scheduler::encode(
            {0, scheduler::Heartbeat{launch.id, {mailbox_.socket.address(), control_.socket.address()}}})) {}

  [[noreturn]] void run() {
    std::thread([this] { serve_control(); }).detach();
    construct();
    serve(mailbox_, never);
    std::abort();
  }

 private:
  void construct() {
    try {
      const ClassEntry& entry = class_named(launch_.actor.value().class_name);
      constructed_.set_value({&entry, entry.make(arguments_in(wire::parse(launch_.input).get()))});
    } catch (...) {
      // The worker lives on to give this answer to every call.
      constructed_.set_exception(
          std::make_exception_ptr(Error("its constructor failed: {}", describe_current_exception())));
    }
  }

  /// A thread of its own, so that a busy actor is not taken for dead and can still be interrupted.
  [[noreturn]] void serve_control() {
    for (;;) {
      agent_.send(heartbeat_);
      const auto next_heartbeat = Clock::now() + scheduler::heartbeat_interval;
      if (instance_.wait_until(next_heartbeat) == std::future_status::ready) serve(control_, next_heartbeat);
    }
  }

  void serve(Desk& desk, Clock::time_point until) const {
    int in_a_row = 0;
    for (Millis left{}; (left = time_until(until)) > 0ms;) {
      answer_deferred(desk);
      if (const auto message = desk.socket.try_receive()) {
        answer(desk, *message);
        ++in_a_row;
      } else if (desk.deferred.empty() && std::exchange(in_a_row, 0) == 1) {
        desk.socket.wait_eagerly(std::min<Millis>(left, 1min));  // Its caller is probably waiting to make the next.
      } else if (desk.deferred.empty()) {
        desk.socket.wait(std::min<Millis>(left, 1min));
      } else {
        Call::wait_any(calls_of(desk.deferred), until, desk.socket.wakeup_fd());
      }
    }
  }

  static void answer_deferred(Desk& desk) {
    if (desk.deferred.empty() || !Call::wait_any(calls_of(desk.deferred), Clock::now())) return;
    std::erase_if(desk.deferred, [](const Deferred& call) {
      if (!call.is_settled()) return false;
      try {
        call.origin.reply(ReplyKind::returned, call.result());
      } catch (...) {
        call.origin.reply(ReplyKind::threw, describe_current_exception());
      }
      return true;
    });
  }

  void answer(Desk& desk, const wire::Received& message) const {
    std::string_view content = message.bytes();
    if (content.size() < sizeof(CallHeader)) return;
    const auto header = take_front<CallHeader>(content);
    if (header.target != target_) return;
    const CurrentCall call{&desk.socket, message.sender(), header.call};
    current_call = &call;
    try {
      if (header.shared_bytes > 0) {
        desk.rooms.trim(2 * Link::max_rooms_in_flight);
        const auto room = desk.rooms.at(take_front<SharedLocation>(content));
        content = std::string_view(reinterpret_cast<const char*>(room.data()), room.size())
                      .substr(0, header.shared_bytes)
                      .substr(sizeof header);
      }
      run_method(desk, call, content);
    } catch (...) {
      call.reply(ReplyKind::threw, describe_current_exception());
    }
    current_call = nullptr;
  }

  void run_method(Desk& desk, const CurrentCall& call, std::string_view content) const {
    const auto parsed = wire::parse(content);
    const auto [method, arguments] = wire::convert<std::pair<std::string_view, msgpack::object>>(parsed.get());
    const auto& [entry, actor] = instance_.get();
    wire::Sink reply(call.begin_reply(ReplyKind::returned));
    if (method == describe_method) {
      wire::write(reply, describe_classes());
    } else if (auto later = entry->call(actor.get(), method, arguments_in(arguments), reply)) {
      return desk.deferred.push_back({std::move(*later), call});
    }
    desk.socket.send_to(call.caller, reply.take());  // One over the limit throws, and the caller gets that.
  }

  const scheduler::Launch& launch_;
  uint64_t target_;
  Desk mailbox_;
  Desk control_;
  wire::Socket agent_;
  std::string heartbeat_;
  std::promise<Instance> constructed_;
  std::shared_future<Instance> instance_ = constructed_.get_future();
};

}  // namespace

void serve_actor(Cluster& cluster, const scheduler::Launch& launch) {
  own_info = &launch.actor.value();
  Worker(cluster, launch).run();
}

}  // namespace raylite::actors

void raylite::this_actor::stream(std::string_view bytes) {
  if (actors::current_call == nullptr) throw Error("only the thread that runs an actor's method can stream");
  actors::current_call->reply(actors::ReplyKind::streamed, bytes);
}

const raylite::scheduler::ActorInfo& raylite::this_actor::info() {
  if (actors::own_info == nullptr) throw Error("this process is not an actor");
  return *actors::own_info;
}
