#include "tests/support/hosts.hpp"
#include "tests/support/jobs.hpp"

TEST_CASE("check verifies an allreduce on one node, and says what carried it") {
  Sandbox box;
  CHECK_THAT(box.ok({"check"}).out(),
             Says("2 ranks is right, over shared-memory: all ranks are on one node") && Says("16,777,216"));
}

TEST_CASE("check names a slow pair of nodes, and an unreachable one") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(3);
  hosts[0].start_head({"--host", Hosts::address(0)});
  for (const int host : {1, 2}) hosts[host].join(hosts[0], {});
  hosts.shell(2, "tc qdisc add dev wire root tbf rate 40mbit burst 64kb latency 100ms");
  const Json report = hosts[0].ok({"check", "--json"}).json();
  CHECK(report["allreduce"]["transport"] == "ring");
  REQUIRE(report["pairs"].size() == 6);
  for (const Json& pair : report["pairs"]) {
    if (pair["from_host"] == Hosts::address(2)) CHECK(pair["state"] == "slow");
  }

  hosts.shell(2, "tc qdisc del dev wire root");
  hosts.cut(1, 2);
  Run run = hosts[0].run({"check"});
  CHECK(run.status() == 1);
  CHECK_THAT(run.out(), Says(fmt::format("({}): unreachable", Hosts::address(2))));
}

TEST_CASE("ranks train in two levels, in the clear on a trusted network, and with a tiny /dev/shm") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(2);
  for (const int host : {0, 1}) hosts.shell(host, "mount -t tmpfs -o size=4k tiny /dev/shm");
  hosts[0].start_head({"--host", Hosts::address(0), "--cpus", "2", "--trusted-network"});
  hosts[1].join(hosts[0], {"--cpus", "3"});
  const Run run = hosts[0].ok({"submit", write_small_job(hosts[0]), "--workers", "5", "--json"});
  CHECK_THAT(run.err(), Says("share memory within each") && Says("unencrypted"));
  CHECK(run.event("done")["identical_replicas"] == 5);
}
