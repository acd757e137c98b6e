#include "actors/worker.hpp"

#include <cstdio>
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
  wire::Socket& socket;
  const wire::Peer& caller;
  uint64_t number;

  std::string begin_reply(ReplyKind kind) const { return std::string(bytes_of(ReplyHeader{number, kind})); }
  void reply(ReplyKind kind, std::string_view content) const {
    socket.send_to(caller, begin_reply(kind).append(content));
  }
};

thread_local const CurrentCall* current_call = nullptr;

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
        mailbox_(cluster.network().listen(max_call_bytes)),
        control_(cluster.network().listen(max_call_bytes)),
        agent_(cluster.network().connect(cluster.access().agent_address, scheduler::max_message_bytes)),
        heartbeat_(scheduler::encode({0, scheduler::Heartbeat{launch.id, {mailbox_.address(), control_.address()}}})) {}

  [[noreturn]] void run() {
    std::thread([this] { serve_control(); }).detach();
    construct();
    for (;;) {
      serve(mailbox_);
      mailbox_.wait(1min);
    }
  }

 private:
  void construct() {
    try {
      const ClassEntry& entry = class_named(launch_.actor.value().class_name);
      constructed_.set_value({&entry, entry.construct(arguments_in(wire::parse(launch_.input).get()))});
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
      while (instance_.wait_until(next_heartbeat) == std::future_status::ready && Clock::now() < next_heartbeat) {
        serve(control_, next_heartbeat);
        control_.wait(time_until(next_heartbeat));
      }
    }
  }

  void serve(wire::Socket& socket, Clock::time_point until = never) {
    while (const auto message = socket.try_receive()) {
      std::string_view content = message->bytes();
      if (content.size() < sizeof(CallHeader)) continue;
      const auto header = take_front<CallHeader>(content);
      if (header.target == target_) answer({socket, message->sender(), header.call}, content);
      if (until != never && Clock::now() > until) return;
    }
  }

  void answer(const CurrentCall& call, std::string_view content) const {
    current_call = &call;
    try {
      const auto parsed = wire::parse(content);
      const auto [method, arguments] = wire::convert<std::pair<std::string_view, msgpack::object>>(parsed.get());
      const auto& [entry, actor] = instance_.get();
      const auto invoke = entry->method(method).invoke;
      call.socket.send_to(call.caller,
                          invoke(actor.get(), arguments_in(arguments), call.begin_reply(ReplyKind::returned)));
    } catch (...) {
      call.reply(ReplyKind::threw, describe_current_exception());
    }
    current_call = nullptr;
  }

  const scheduler::Launch& launch_;
  uint64_t target_;
  wire::Socket mailbox_;
  wire::Socket control_;
  wire::Socket agent_;
  std::string heartbeat_;
  std::promise<Instance> constructed_;
  std::shared_future<Instance> instance_ = constructed_.get_future();
};

}  // namespace

void serve_actor(Cluster& cluster, const scheduler::Launch& launch) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // It is a pipe, and a worker is killed rather than asked to exit.
  Worker(cluster, launch).run();
}

}  // namespace raylite::actors

void raylite::this_actor::stream(std::string_view bytes) {
  if (actors::current_call == nullptr) throw Error("only the thread that runs an actor's method can stream");
  actors::current_call->reply(actors::ReplyKind::streamed, bytes);
}
