#pragma once

#include <deque>

#include "tests/support/sandbox.hpp"

namespace raylite::test {

/// Machines made of network and mount namespaces, joined by a bridge that nothing outside can see.
class Hosts {
 public:
  static bool are_permitted();
  static constexpr const char* why_not = "network namespaces are not permitted, or iproute2 or nftables is missing";

  explicit Hosts(int count);
  ~Hosts();

  Sandbox& operator[](int host) { return sandboxes_.at(host); }
  static std::string address(int host) { return fmt::format("10.77.0.{}", host + 1); }

  /// Drops all that the two send each other, until `mend`.
  void cut(int host, int other);
  void mend(int host) { shell(host, "nft flush ruleset"); }

  /// Runs a shell script there, which must succeed.
  void shell(int host, const std::string& script);

 private:
  std::vector<Process> holders_;
  std::deque<Sandbox> sandboxes_;
};

}  // namespace raylite::test
