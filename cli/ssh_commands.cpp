#include <csignal>
#include <future>
#include <sstream>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/wire/cluster_key.hpp"
#include "cli/commands.hpp"
#include "cli/host_lists.hpp"
#include "cli/output.hpp"

namespace raylite::cli {
namespace {

using scheduler::RemoteCluster;

constexpr size_t most_at_once = 32;
constexpr size_t max_hosts_bytes = 1 << 20;

std::string for_shell(const std::string& text) { return fmt::format("'{}'", replace_all(text, "'", R"('\'')")); }

/// Its last line of JSON, since ssh and the login's scripts may print too.
Json answer_in(const std::string& said) {
  Json answer = Json::object();
  std::istringstream lines(said);
  for (std::string line; std::getline(lines, line);) {
    if (Json parsed = Json::parse(line, nullptr, false); parsed.is_object()) answer = std::move(parsed);
  }
  return answer;
}

/// Runs a script there, with `input` as its standard input.
Json run_on(const RemoteCluster& cluster, const std::string& host, const std::string& script,
            const std::string& input = {}) {
  // Hosts may share a home folder, so each has its own below it.
  const std::string whole = fmt::format(
      R"(PATH={}:$PATH; export RAYLITE_HOME="${{XDG_STATE_HOME:-$HOME/.local/state}}/raylite/hosts/{}"; {})",
      for_shell(this_executable().parent_path()), host, script);
  Pipe output;
  Process process({.arguments = {"sh", "-c", cluster.ssh + R"( -o BatchMode=yes -o ConnectTimeout=15 -- "$@")", "ssh",
                                 host, "sh -c " + for_shell(whole)},
                   .input = input,
                   .folder = cluster.folder,
                   .output_fd = output.writer.get(),
                   .error_fd = output.writer.get()});
  output.writer = {};
  // Not to the pipe's end, which a master connection that ssh leaves behind may hold open.
  std::string said;
  for (bool has_ended = false; !has_ended || is_readable(output.reader.get());) {
    has_ended = process.poll().has_value();
    if (!is_readable(output.reader.get(), has_ended ? 0 : 20)) continue;
    const std::string more = read_some(output.reader.get());
    if (more.empty()) break;
    said += more;
  }
  const ExitStatus status = process.wait();
  Json answer = answer_in(said);
  if (status.code == 0) return answer;
  const std::string_view all = trim(said);
  const std::string last(all.substr(all.rfind('\n') + 1));
  throw Error("{}: {}", host, answer.value("message", last.empty() ? "ssh " + status.description : last));
}

/// Returns the failures.
std::vector<std::string> on_each(std::span<const Host> hosts, const std::function<void(const Host&)>& work) {
  std::vector<std::string> failures;
  for (size_t first = 0; first < hosts.size(); first += most_at_once) {
    std::vector<std::future<void>> running;
    for (const Host& host : hosts.subspan(first, std::min(most_at_once, hosts.size() - first)))
      running.push_back(std::async(std::launch::async, work, host));
    for (auto& result : running) {
      try {
        result.get();
      } catch (const std::exception& error) {
        failures.emplace_back(error.what());
      }
    }
  }
  return failures;
}

std::string start_script(const Host& host, const std::string& options) {
  const std::string slots =
      host.slots ? fmt::format(R"sh( "$([ -e /dev/nvidiactl ] && echo --gpus || echo --cpus)" {})sh", *host.slots) : "";
  return fmt::format("cat | raylite start --json --token-file /dev/stdin {}{}", options, slots);
}

/// The head goes first, so that its jobs are saved while their workers are still there.
std::vector<std::string> stop_all(const RemoteCluster& cluster) {
  std::vector<Host> hosts;
  for (const std::string& name : cluster.hosts) hosts.push_back({name});
  const auto stop = [&](const Host& host) { run_on(cluster, host.name, "raylite stop"); };
  auto failures = on_each(std::span(hosts).first(1), stop);
  std::ranges::move(on_each(std::span(hosts).subspan(1), stop), std::back_inserter(failures));
  return failures;
}

std::vector<Host> hosts_in(const UpArguments& arguments) {
  if (!arguments.hosts.empty()) return blaming("--hosts", [&] { return parse_hosts(arguments.hosts); });
  if (!arguments.host_file.empty())
    return blaming(arguments.host_file, [&] { return parse_hosts(read_file(arguments.host_file, max_hosts_bytes)); });
  if (const auto config = environment_variable("TF_CONFIG"))
    return blaming("TF_CONFIG", [&] { return parse_hosts(*config); });
  throw UsageError("name the hosts with --hosts, --hostfile or TF_CONFIG");
}

}  // namespace

int up(const Common& common, const UpArguments& arguments) {
  const std::vector hosts = hosts_in(arguments);
  const auto home = scheduler::Home::from_environment();
  if (home.remote_cluster()) throw Error("a cluster is already up; end it with `raylite down`");
  if (home.is_claimed(scheduler::Role::agent))
    throw Error("a node is running in {}; end it with `raylite stop`", home.folder().string());

  SignalQueue signals{SIGINT, SIGTERM};
  RemoteCluster cluster{{.token = wire::ClusterKey::new_token()}, arguments.ssh, fs::current_path()};
  std::mutex mutex;
  const auto start_on = [&](const Host& host, const std::string& options) {
    if (is_readable(signals.fd())) throw Error("{}: interrupted", host.name);
    Json answer = run_on(cluster, host.name, start_script(host, options), cluster.access.token);
    const std::lock_guard lock(mutex);
    cluster.hosts.push_back(host.name);
    return answer;
  };
  auto failures = on_each(std::span(hosts).first(1), [&](const Host& head) {
    // The address at which ssh reached it is one that works, whatever its name resolves to there.
    const std::string where = arguments.head_host.empty() ? R"sh("$(echo "$SSH_CONNECTION" | cut -d' ' -f3)")sh"
                                                          : for_shell(arguments.head_host);
    cluster.access.head_address = start_on(head, "--head --host " + where).at("address");
  });
  if (!failures.empty() && failures[0].find("IPv4") != std::string::npos) failures[0] += "; name one with --host";
  if (failures.empty())
    failures = on_each(std::span(hosts).subspan(1), [&](const Host& host) {
      start_on(host, "--address " + for_shell(cluster.access.head_address));
    });
  if (!failures.empty() || is_readable(signals.fd())) {
    if (!cluster.hosts.empty()) std::ranges::move(stop_all(cluster), std::back_inserter(failures));
    throw Error("the cluster was not started. {}", failures.empty() ? "It was interrupted." : join(failures, "\n"));
  }

  home.remember(cluster);
  common.json ? print_json({{"address", cluster.access.head_address}, {"hosts", cluster.hosts}})
              : print_line(fmt::format("A cluster of {} is up, with its head at {}.", counted(hosts.size(), "node"),
                                       cluster.access.head_address));
  return 0;
}

int down(const Common& common, bool forgets) {
  const auto home = scheduler::Home::from_environment();
  const auto cluster = home.remote_cluster();
  const auto failures = cluster ? stop_all(*cluster) : std::vector<std::string>();
  if (failures.empty() || forgets) home.remember(std::nullopt);
  if (!failures.empty())
    throw Error("these nodes may still run{}.\n{}", forgets ? "" : "; try again, or give them up with --forget",
                join(failures, "\n"));
  common.json ? print_json({{"stopped", cluster.has_value()}})
              : print_line(cluster ? "The cluster has stopped." : "No cluster is up.");
  return 0;
}

}  // namespace raylite::cli
