#include "tests/support/hosts.hpp"

#include <csignal>

namespace raylite::test {

bool Hosts::are_permitted() {
  const char* probe =
      "unshare --net --mount sh -c 'ip link add probe type veth && nft add table ip probe' >/dev/null 2>&1";
  return Process({.arguments = {"sh", "-c", probe}}).wait().code == 0;
}

Hosts::Hosts(int count) {
  for (int host = 0; host < count; ++host) {
    Pipe ready;
    holders_.emplace_back(Command{.arguments = {"unshare", "--net", "--mount", "sh", "-c", "echo; exec sleep infinity"},
                                  .output_fd = ready.writer.get(),
                                  .signal_when_orphaned = SIGKILL});
    ready.writer = {};
    REQUIRE(read_some(ready.reader.get()) == "\n");
    const std::string pid = std::to_string(holders_.back().pid());
    sandboxes_.emplace_back(Words{"nsenter", "--target", pid, "--net", "--mount", "--root"});
    if (host == 0) shell(0, "ip link add hub type bridge && ip link set hub up");
    shell(0, fmt::format("ip link add port{0} type veth peer name wire netns {1} && ip link set port{0} master hub up",
                         host, pid));
    shell(host,
          fmt::format("ip address add {}/24 dev wire && ip link set wire up && ip link set lo up", address(host)));
  }
}

Hosts::~Hosts() {
  while (!sandboxes_.empty()) sandboxes_.pop_front();  // The head first, which takes the other nodes along.
  for (Process& holder : holders_) {
    holder.signal(SIGKILL);
    holder.wait();
  }
}

void Hosts::cut(int host, int other) {
  shell(host, fmt::format("nft 'add table ip cut; add chain ip cut in {{ type filter hook input priority 0; }}; "
                          "add chain ip cut out {{ type filter hook postrouting priority 0; }}; "
                          "add rule ip cut in ip saddr {0} drop; add rule ip cut out ip daddr {0} drop'",
                          address(other)));
}

void Hosts::shell(int host, const std::string& script) {
  Run run = (*this)[host].launch_program({"sh", "-c", script});
  const int status = run.status();
  INFO(script << "\n" << run.err());
  REQUIRE(status == 0);
}

}  // namespace raylite::test
