#pragma once

#include <memory>
#include <vector>

#include "base/process.hpp"
#include "scheduler/client/home.hpp"

namespace raylite::scheduler {

inline constexpr int default_head_port = 7380;

struct NodeOptions {
  std::string head_address;  ///< The cluster to join. Empty to start a head.
  std::string token;
  std::optional<int> head_port;
  std::string host;  ///< Empty for loopback on a head, and elsewhere for the address that routes to the head.
  wire::PortRange ports;
  std::optional<int> cpus;
  std::optional<int> gpus;
  std::map<std::string, int> custom_resources;
  bool ends_with_caller = false;
  bool is_network_trusted = false;  ///< Set on the head, for all nodes.
  RAYLITE_FIELDS(head_address, token, head_port, host, ports, cpus, gpus, custom_resources, ends_with_caller,
                 is_network_trusted)
};

/// What raylite-node reads on standard input. It answers on standard output with `ready`, or why it is not.
struct NodeConfig {
  static constexpr std::string_view ready = "ready";

  Role role = Role::head;
  std::string home;
  bool home_is_temporary = false;
  bool beside_head = false;
  NodeOptions options;
  RAYLITE_FIELDS(role, home, home_is_temporary, beside_head, options)
};

/// Starts an agent, and first a head unless there is one to join, or whichever has died. Returns once they serve.
std::vector<Process> start_node(const Home& home, NodeOptions options, bool home_is_temporary = false);

/// Ends what `start_node` returned. The head goes first, and takes its agent along once the jobs have saved their work.
void end_all(std::vector<Process>& processes);

/// Ends the home's node, and the whole cluster if its head is there. False if nothing was running.
bool stop_node(const Home& home);

/// A node in a temporary home, which ends with this object or with the thread that made it. Unless it joins a head, it
/// has its own.
class PrivateCluster {
 public:
  explicit PrivateCluster(NodeOptions options = {});
  PrivateCluster(const PrivateCluster&) = delete;
  PrivateCluster& operator=(const PrivateCluster&) = delete;
  ~PrivateCluster();

  const Access& access() const { return access_; }
  /// Until its head ends it.
  void wait() { processes_.back().wait(); }

 private:
  Home home_;
  std::vector<Process> processes_;
  Access access_;
};

}  // namespace raylite::scheduler
