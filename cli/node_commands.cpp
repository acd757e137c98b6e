#include <csignal>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/wire/cluster_key.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace raylite::cli {
namespace {

void announce(const Common& common, const scheduler::Home& home, bool is_head) {
  const scheduler::Access access = home.resident(scheduler::Role::agent).value().access;
  if (common.json) return print_json({{"address", access.head_address}, {"node", access.node}});
  if (!is_head)
    return print_line(fmt::format("Node {} has joined the cluster at {}.", access.node, access.head_address));
  print_line(fmt::format("The head is running at {}.", access.head_address));
  if (wire::host_of(access.head_address).starts_with("127.")) {
    print_line("Only this machine can reach it; to let others, start it with --host ADDR.");
  }
  print_line(fmt::format("To add a node, copy {} to it and run there:\n  raylite start --address {} --token-file token",
                         home.token_file().string(), access.head_address));
}

int stay_until_ended(std::vector<Process>& processes, SignalQueue& signals) {
  for (;;) {
    const auto ended = std::ranges::find_if(processes, [](Process& process) { return process.poll().has_value(); });
    const int signal = ended == processes.end() ? signals.take() : 0;
    if (signal == SIGCHLD) continue;
    scheduler::end_all(processes);
    if (signal != 0) return exit_status_for_signal(signal);
    if (const ExitStatus status = ended->wait(); status.code != 0)
      throw Error("the node's process {}", status.description);
    return 0;
  }
}

}  // namespace

int start(const Common& common, StartArguments arguments) {
  const std::string address =
      common.cluster.address.empty() ? environment_variable("RAYLITE_ADDRESS").value_or("") : common.cluster.address;
  if (!arguments.head && address.empty()) {
    throw UsageError("say --head to start a cluster, or --address HOST:PORT to join one");
  }
  const auto home = scheduler::Home::from_environment();
  scheduler::NodeOptions& node = arguments.node;
  if (!arguments.head) node.head_address = wire::resolve_address(address);
  node.token = arguments.head ? find_token(home, common.cluster).value_or(wire::ClusterKey::new_token())
                              : require_token(home, common.cluster);
  if (!node.host.empty()) node.host = wire::resolve_host(node.host);
  if (!arguments.ports.empty()) node.ports = wire::PortRange::parse(arguments.ports);
  for (const std::string_view resource : arguments.resources) {
    const size_t equals = resource.find('=');
    const auto amount = parse_int(resource.substr(equals + 1));
    if (equals == 0 || equals == std::string_view::npos || amount.value_or(-1) < 0)
      throw UsageError("--resource takes NAME=N, not '{}'", resource);
    node.custom_resources[std::string(resource.substr(0, equals))] = *amount;
  }
  node.ends_with_caller = arguments.foreground;

  SignalQueue signals{SIGINT, SIGTERM, SIGCHLD};
  auto processes = start_node(home, node);
  announce(common, home, arguments.head);
  return arguments.foreground ? stay_until_ended(processes, signals) : 0;
}

int stop(const Common& common) {
  const auto home = scheduler::Home::from_environment();
  const bool was_head = home.is_claimed(scheduler::Role::head);
  const bool stopped = stop_node(home);
  if (!stopped && home.remote_cluster())
    throw UsageError("`raylite up` started this cluster; end it with `raylite down`");
  if (common.json) {
    print_json({{"stopped", stopped}});
  } else if (stopped) {
    print_line(was_head ? "The cluster has stopped." : "The node has stopped.");
  } else {
    print_line(fmt::format("Nothing is running in {}.", home.folder().string()));
  }
  return 0;
}

}  // namespace raylite::cli
