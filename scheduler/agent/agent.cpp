#include "scheduler/agent/agent.hpp"

#include <unistd.h>

#include <csignal>

#include "base/device/gpu_module.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/signals.hpp"
#include "scheduler/agent/children.hpp"
#include "scheduler/agent/cores.hpp"
#include "scheduler/agent/load.hpp"
#include "scheduler/agent/log_service.hpp"
#include "scheduler/client/channel.hpp"

namespace raylite::scheduler {
namespace {

wire::Interface choose_interface(const NodeOptions& options) {
  const bool is_stated = !options.host.empty() && options.host != wire::all_interfaces;
  return {is_stated ? options.host : wire::own_host_towards(wire::host_of(options.head_address)), options.ports};
}

NodeInfo describe_node(const NodeConfig& config, const std::string& address) {
  const NodeOptions& options = config.options;
  GpuInventory gpus =
      choose_gpus(options.gpus == 0 ? GpuInventory() : list_gpus(), std::getenv("CUDA_VISIBLE_DEVICES"), options.gpus);
  return {
      .id = random_hex(4),
      .address = address,
      .pid = getpid(),
      .beside_head = config.beside_head,
      .capacity = {options.cpus.value_or(usable_cores()), static_cast<int>(gpus.gpus.size()), options.custom_resources},
      .gpus = std::move(gpus),
      .has_gpu_module = has_gpu_module()};
}

class Agent {
 public:
  Agent(const Home& home, const NodeConfig& config, SignalQueue& signals)
      : signals_(signals),
        interface_(choose_interface(config.options)),
        network_(wire::ClusterKey(config.options.token), interface_),
        listener_(network_.listen(max_message_bytes)),
        head_(network_, config.options.head_address, "the head"),
        node_(describe_node(config, listener_.address())),
        access_{config.options.head_address,
                config.options.token,
                node_.id,
                node_.address,
                home.store_folder(),
                interface_,
                head_.ask<Welcome>(NodeReport{node_, {}, true}).is_network_trusted},
        store_(network_, home.store_folder()),
        logs_(network_, listener_, home.logs_folder() / "jobs"),
        children_(access_, node_.gpus.gpus, store_, std::bind_front(&LogService::route, &logs_)) {
    store_.drop({});  // What a crash left.

    home.announce(Role::agent, access_);
    log::info("node {} at {} has joined {} with {}", node_.id, node_.address, access_.head_address,
              node_.capacity.describe());
  }

  void run() {
    for (bool is_fetching = false; !leaving_ || !children_.wind_down(now_, head_is_going_ || head_was_lost_);) {
      wire::Poller poller;
      head_.add_to(poller);
      poller.add(listener_).add(signals_.fd()).add(children_.outputs().fd());
      poller.wait(is_fetching ? 5ms : heartbeat_interval / 4);
      now_ = clock_.now();
      take_signals();
      take_orders();
      serve_requests();
      children_.outputs().read_ready();
      is_fetching = children_.start_ready(now_);
      report();
    }
    say_goodbye();
    store_.drop({});
  }

 private:
  void take_signals() {
    bool child_ended = false;
    while (const auto signal = signals_.try_take()) (*signal == SIGCHLD ? child_ended : leaving_) = true;
    if (child_ended) children_.collect_ended();
  }

  void take_orders() {
    while (auto notice = head_.next_notice()) {
      auto* orders = std::get_if<NodeOrders>(&*notice);
      if (orders == nullptr) continue;
      for (Launch& launch : orders->start) children_.start(std::move(launch));
      for (const std::string& id : orders->stop) children_.stop(id, now_);
      for (const std::string& id : orders->forget) children_.forget(id);
      for (const std::string& name : orders->drop) store_.drop(name);
      leaving_ = leaving_ || orders->shut_down;
      head_is_going_ = head_is_going_ || orders->shut_down;
    }
    while (const auto failure = head_.failure()) {
      if (!head_is_going_ && !std::exchange(head_was_lost_, true))
        log::warning("{}; this node's work goes on", *failure);
    }
    if (!head_.has_reconnected()) return;
    log::info("the head is back");
    head_was_lost_ = false;
    next_heartbeat_ = now_;
  }

  void serve_requests() {
    // Bounded, so that a flood of requests cannot hold back the heartbeat.
    for (int served = 0; served < 1000; ++served) {
      const auto request = next_request(listener_);
      if (!request) return;
      std::optional<Message> reply;
      try {
        reply = answer(*request);
      } catch (const std::exception& error) {
        reply = Refusal{error.what()};
      }
      if (reply) listener_.send_to(request->sender, encode({request->envelope.request, std::move(*reply)}));
    }
  }

  std::optional<Message> answer(const Request& request) {
    std::optional<Message> reply;
    std::visit(Overloaded{[&](const Heartbeat& heartbeat) { children_.hear(heartbeat, now_); },
                          [&](const CancelJob& cancel) { children_.stop_driver(cancel.id, now_); },
                          [&](const AppendLog& append) { logs_.append(append.job, append.lines); },
                          [&](const ReadLog& read) { reply = logs_.read(request.sender, read); },
                          [&](const ReadBlob& read) { reply = BlobChunk{read.blob.read_chunk(read.offset)}; },
                          [&](const ReleaseObject& release) { store_.drop(release.name); },
                          [&](const AppendObject& append) {
                            reply = BlobWritten{
                                store::Blob::of(store_.append_object(append.name, append.bytes), node_.address)};
                          },
                          [&](const auto&) { throw Error("{} is a node's agent, not the head", node_.address); }},
               request.envelope.message);
    return reply;
  }

  void report() {
    if (std::exchange(node_.is_leaving, leaving_) != leaving_) next_heartbeat_ = now_;
    const bool is_heartbeat = now_ >= next_heartbeat_;
    if (is_heartbeat) {
      next_heartbeat_ = now_ + heartbeat_interval;
      children_.kill_overdue(now_);
      logs_.release_readers();
    }
    auto processes = children_.take_reports(is_heartbeat);
    if (is_heartbeat || !processes.empty())
      head_.post(NodeReport{node_, std::move(processes), is_heartbeat,
                            is_heartbeat ? std::optional(meter_.read()) : std::nullopt});
  }

  void say_goodbye() {
    log::info("node {} is leaving", node_.id);
    node_.alive = false;
    head_.post(NodeReport{node_, children_.take_reports(true), true});
    if (!head_is_going_ && !head_was_lost_) head_.flush_on_close(1s);
    for (const auto limit = Clock::now() + 500ms; logs_.has_reader_behind() && Clock::now() < limit;) {
      wire::Poller().add(listener_).wait(time_until(limit));
      serve_requests();
    }
    listener_.flush_on_close(1s);
  }

  SignalQueue& signals_;
  wire::Interface interface_;
  wire::Network network_;
  wire::Socket listener_;
  Channel head_;
  NodeInfo node_;
  Access access_;
  store::Store store_;
  LogService logs_;
  Children children_;
  LoadMeter meter_{node_.gpus.gpus};
  AwakeClock clock_;
  Millis now_{};
  Millis next_heartbeat_{};
  bool leaving_ = false;
  bool head_is_going_ = false;
  bool head_was_lost_ = false;
};

}  // namespace

void run_agent(const NodeConfig& config, const std::function<void()>& on_ready) {
  const Home home(config.home);
  const FileLock claim = home.claim(Role::agent);
  SignalQueue signals{SIGTERM, SIGINT, SIGCHLD};
  {
    Agent agent(home, config, signals);
    on_ready();
    agent.run();
  }
  // The agent does this because its caller may have been killed.
  if (config.home_is_temporary) fs::remove_all(home.folder());
}

}  // namespace raylite::scheduler
