#include "scheduler/head/server.hpp"

#include <unistd.h>

#include <csignal>

#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/wire/network.hpp"
#include "scheduler/head/database.hpp"
#include "scheduler/head/head.hpp"

namespace raylite::scheduler {
namespace {

constexpr Millis tick_interval = heartbeat_interval / 4;

wire::Socket open_listener(wire::Network& network, const NodeOptions& options) {
  const std::string host = options.host.empty() ? std::string(wire::loopback) : options.host;
  const auto listen_on = [&](wire::PortRange ports) { return network.listen({host, ports}, max_message_bytes); };
  if (options.head_port) return listen_on({*options.head_port, *options.head_port});
  if (options.ports.first != 0) return listen_on(options.ports);
  try {
    return listen_on({default_head_port, default_head_port});
  } catch (const wire::PortsInUse&) {
    return listen_on({});
  }
}

std::string reachable_address(const std::string& listening) {
  if (wire::host_of(listening) != wire::all_interfaces) return listening;
  return wire::own_external_host() + listening.substr(wire::all_interfaces.size());
}

}  // namespace

void run_head(const NodeConfig& config, const std::function<void()>& on_ready) {
  const Home home(config.home);
  const FileLock claim = home.claim(Role::head);
  SignalQueue signals{SIGTERM, SIGINT};
  wire::Network network{wire::ClusterKey(config.options.token)};
  Database database(config.home_is_temporary ? fs::path() : home.database_file());
  NodeOptions options = config.options;
  if (const auto last = database.settings()) {
    if (options.host.empty()) options.host = last->host;
    if (options.head_port.value_or(0) == 0) options.head_port = last->port;
    options.is_network_trusted = last->is_network_trusted;
  }
  wire::Socket listener = open_listener(network, options);
  const std::string& address = listener.address();
  database.save({wire::host_of(address), std::stoi(address.substr(address.find(':') + 1)), options.is_network_trusted});
  Head head(getpid(), {options.is_network_trusted});
  head.restore(database.load());
  listener.flush_on_close(1s);
  write_file(home.token_file(), config.options.token + "\n", private_file);
  home.announce(Role::head, {reachable_address(listener.address()), config.options.token});
  log::info("the head is listening on {}", listener.address());
  on_ready();
  AwakeClock clock;
  for (Millis next_tick{}; !head.is_finished();) {
    wire::Poller().add(listener).add(signals.fd()).wait(tick_interval);
    const Millis now = clock.now();
    if (signals.try_take()) head.shut_down();
    // Bounded, so that a flood of requests cannot hold back the answers.
    for (int handled = 0; handled < 1000; ++handled) {
      const auto request = next_request(listener);
      if (!request) break;
      head.handle(now, *request);
    }
    if (now >= next_tick) {
      head.tick(now);
      next_tick = now + tick_interval;
    }
    const auto outgoing = head.take_outgoing();
    try {
      database.save(head.take_changes());
    } catch (const Error& error) {
      log::error("{}", error.what());  // The cluster works on; only a restart would miss this.
    }
    for (const auto& [peer, envelope] : outgoing) {
      try {
        if (!listener.send_to(peer, encode(envelope))) head.connection_closed(peer);
      } catch (const Error& too_large) {
        listener.send_to(peer, encode({envelope.request, Refusal{too_large.what()}}));
      }
    }
  }
  std::move(database).erase();
  log::info("the cluster has stopped");
}

}  // namespace raylite::scheduler
