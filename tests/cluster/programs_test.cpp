#include "base/environment.hpp"
#include "base/text.hpp"
#include "tests/support/hosts.hpp"

namespace {

std::string example(const std::string& name) { return installed_file("examples/" + name); }

const std::string summed_ring = join(Words(4, "10 10 10 10 10 10 10 10 \n"), "");

}  // namespace

TEST_CASE("the counter runs alone, on a cluster, and submitted, with its worker's output") {
  Sandbox box;
  if (GENERATE(false, true)) box.start_head();
  Run run =
      GENERATE(false, true) ? box.launch({"submit", example("counter")}) : box.launch_program({example("counter")});
  CHECK(run.status() == 0);
  CHECK(run.out() == "15\n");
  CHECK_THAT(run.err(), Says("[Counter ") && Says("] adding 5\n"));
  CHECK(fs::is_empty(box / "tmp"));
}

TEST_CASE("a program with a loop of its own trains MNIST, and gets its arguments") {
  Sandbox box;
  box.start_head();
  const Run run = box.ok({"submit", example(GENERATE("mnist_loop", "mnist_elastic")), "--",
                          fs::absolute("trainer/builtin/mnist-sample"), "3"});
  CHECK(std::stod(run.out().substr(run.out().find(':') + 1)) > 0.7);

  CHECK(box.run({"submit", example("mnist_loop")}).status() == 2);
  CHECK_THAT(box.run({"submit", example("counter"), "--workers", "2"}).err(), Says("takes no job's options"));
}

TEST_CASE("a program runs on nodes that lack it, from a node or from outside the cluster") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(3);
  const int user = GENERATE(1, 2);
  const fs::path program = hosts[user] / "private/ring";
  make_folder(program.parent_path());
  fs::copy_file(example("ring_allreduce"), program);
  for (const int host : {0, 3 - user}) hosts.shell(host, "mount -t tmpfs hidden " + program.parent_path().string());
  hosts[2].environment["RAYLITE_ADDRESS"] = hosts[0].start_head({"--host", Hosts::address(0)});
  hosts[2].environment["RAYLITE_TOKEN"] = read_file(hosts[0] / "home/token");
  hosts[1].join(hosts[0], {});

  CHECK(hosts[user].ok({"submit", program}).out() == summed_ring);
  Run direct = hosts[user].launch_program({program});
  CHECK(direct.status() == 0);
  CHECK(direct.out() == summed_ring);
}
