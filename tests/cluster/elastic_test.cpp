#include <csignal>
#include <set>

#include "models/formats/safetensors.hpp"
#include "scheduler/client/home.hpp"
#include "tests/support/hosts.hpp"
#include "tests/support/jobs.hpp"
#include "trainer/data/order.hpp"

namespace {

constexpr int samples = 101;
constexpr int global_batch = 12;
constexpr float rate = 0x1p-24F;

/// Each sample lights one pixel, and so owns one weight. With both betas 0, Adam moves a weight by exactly the learning
/// rate whenever it has a gradient. So the weights count how often each sample was trained on.
Words counting_job(const Sandbox& box) {
  std::string pixels(size_t{samples} * samples, 0);
  for (int sample = 0; sample < samples; ++sample) pixels[sample * samples + sample] = 1;
  box.write("images", idx_file({samples, samples}, pixels));
  box.write("labels", idx_file({samples}, std::string(samples, 0)));
  box.write("zero.safetensors",
            to_safetensors({{"dense/kernel", {samples, 2}, std::vector<float>(size_t{2} * samples)}}));
  box.write("counter.json", fmt::format(R"({{"class_name": "Sequential", "config": {{"layers": [{{"class_name": "Dense",
      "config": {{"batch_input_shape": [null, {}], "units": 2, "use_bias": false}}}}]}}}})",
                                        samples));
  const auto job =
      box.write("count.toml", fmt::format(R"(model = {{ source = "counter.json", weights = "zero.safetensors" }}
data = {{ format = "idx", train = "images", preprocess = "none" }}
train = {{ steps = 1000000000, batch = 5, global_batch = {}, threads = 1, log_every = 20000, checkpoint_every = 1000 }}
optimizer = {{ learning_rate = {}, beta_1 = 0, beta_2 = 0, epsilon = 1e-30 }})",
                                          global_batch, double{rate}));
  return {"submit", job, "--json", "--out", "run"};
}

int64_t stop(Run& run) {
  run.signal(SIGINT);
  const int status = run.status();
  INFO(run.err());
  REQUIRE(status == 130);
  return run.events("checkpoint").back()["step"];
}

void check_each_sample_once_an_epoch(const Sandbox& box, Run& run) {
  constexpr int64_t steps_per_epoch = (samples + global_batch - 1) / global_batch;
  run.event("checkpoint");
  const int64_t steps = stop(run);
  const int64_t epochs = steps / steps_per_epoch;
  std::vector<int64_t> expected(samples, epochs);
  for (const uint32_t sample :
       data::Order(samples, 0).at(epochs, {0, static_cast<size_t>(steps % steps_per_epoch * global_batch)}))
    ++expected[sample];
  const auto weights = from_safetensors(read_file(box / "run/model.safetensors"))[0].values;
  std::vector<int64_t> counted;
  for (int sample = 0; sample < samples; ++sample) counted.push_back(std::llround(weights[2 * sample] / rate));
  CHECK(epochs > 0);
  CHECK(counted == expected);
}

/// Some come in pairs, so that they hit a group that is still changing, or take all of it.
/// After each, it waits for an event that shows `progress`.
void kill_at_random(Sandbox& box, const Run& run, int kills, std::string_view progress = "step") {
  Random random(kills);
  while (kills > 0) {
    Json actors = box.status()["actors"];
    const size_t resizes = run.events("resize").size();
    int killed = 0;
    for (int tries = random.pick({1, 1, 1, 2, 3}); tries > 0 && !actors.empty(); --tries) {
      const int index = random.between(0, static_cast<int>(actors.size()) - 1);
      if (const int pid = actors[index]["pid"]; pid > 0 && kill(pid, SIGKILL) == 0) ++killed;
      actors.erase(index);
    }
    kills -= killed;
    if (killed == 0) continue;
    run.await("resize", [&](const Json&) { return run.events("resize").size() > resizes; });
    run.await(progress, [&](const Json& event) { return event["time"] > run.events("resize").back()["time"]; });
  }
}

}  // namespace

TEST_CASE("through 50 kills and joins, every sample is trained exactly once an epoch") {
  Sandbox box;
  box.start_head();
  Run run = box.launch(counting_job(box) + Words{"--workers", "1:4"});
  run.event("step");
  kill_at_random(box, run, 50);
  check_each_sample_once_an_epoch(box, run);
}

TEST_CASE("the same holds with parameter servers that are killed too, with staleness or without") {
  Sandbox box;
  box.start_head();
  Run run = box.launch(counting_job(box) + Words{"--workers", "1:3", "--set", "train.strategy=parameter-server",
                                                 "--set", "train.servers=2", "--set",
                                                 GENERATE("train.staleness=0", "train.staleness=3"), "--set",
                                                 "train.checkpoint_every=20"});
  run.event("step");
  kill_at_random(box, run, 20, "checkpoint");
  check_each_sample_once_an_epoch(box, run);
}

TEST_CASE("a job of fixed size whose workers are replaced ends bit-identical to an undisturbed one") {
  Sandbox box;
  box.start_head();
  const Words job = endless_job(box) + with_batch_norm(box) + Words{"--workers", "3",
                                                                    "--set",     "optimizer.schedule.warmup_epochs=300",
                                                                    "--set",     "train.batch=8",
                                                                    "--set",     "train.global_batch=40"};
  Run run = box.launch(job + Words{"--out", "hit"});
  run.event("step");
  kill_at_random(box, run, 12);
  box.ok(job + Words{"--out", "calm", "--set", fmt::format("train.steps={}", stop(run))});
  CHECK((read_file(box / "hit/model.safetensors") == read_file(box / "calm/model.safetensors")));
}

TEST_CASE("a job follows nodes as they come and go, and waits when there are too few") {
  Sandbox head;
  std::deque<Sandbox> nodes(3);
  head.start_head({"--cpus", "1"});
  nodes[0].join(head, {"--cpus", "2"});
  nodes[1].join(head, {"--cpus", "1"});
  Run run = head.launch(counting_job(head) + Words{"--workers", "2:5"});
  run.await_training_on(4);

  kill(scheduler::Home(nodes[1] / "home").resident(scheduler::Role::agent).value().pid, SIGTERM);
  run.await_training_on(3);
  CHECK_THAT(run.events("resize").back()["reason"].get<std::string>(), Says("left with its node"));
  nodes[2].join(head, {"--cpus", "2"});
  run.await_training_on(5);
  std::set<int> ranks;
  const Json actors = head.status()["actors"];
  for (const Json& actor : actors) ranks.insert(actor["rank"].get<int>());
  CHECK(ranks == std::set{0, 1, 2, 3, 4});

  nodes[0].ok({"stop"});
  nodes[2].ok({"stop"});
  CHECK_THAT(run.event("waiting")["message"].get<std::string>(), Says("it needs 2, and there is room for 1"));
  nodes[1].join(head, {"--cpus", "1"});
  run.await_training_on(2);
  check_each_sample_once_an_epoch(head, run);
}

TEST_CASE("a job that loses all its nodes to SIGTERM, one by one, loses no step and holds no room while it waits") {
  Sandbox head;
  std::deque<Sandbox> nodes(2);
  head.start_head({"--cpus", "0"});
  for (Sandbox& node : nodes) node.join(head, {"--cpus", "1"});
  const Words job = endless_job(head) + Words{"--workers", "2", "--set", "train.checkpoint_every=100000000"};
  Run run = head.launch(job + Words{"--out", "hit"});
  run.await_training_on(2);
  nodes[0].ok({"stop"});
  const Json first = run.event("checkpoint");
  head.ok({"submit", "small.toml", "--workers", "1"});
  nodes[1].ok({"stop"});
  nodes[0].join(head, {"--cpus", "2"});
  run.await_training_on(2);
  CHECK(run.events("resize").back()["step"] == first["step"]);

  nodes[1].join(head, {"--cpus", "2"});
  nodes[0].ok({"stop"});
  run.await("resize", [&](const Json& resize) { return resize["step"] > first["step"]; });
  CHECK(run.events("resize").back()["step"] == run.events("checkpoint").back()["step"]);
  run.await_training_on(2);
  head.ok(job + Words{"--out", "calm", "--set", fmt::format("train.steps={}", stop(run))});
  CHECK((read_file(head / "hit/model.safetensors") == read_file(head / "calm/model.safetensors")));
}

TEST_CASE("a stopped rank is dropped, and changes nothing when it is woken") {
  Sandbox box;
  box.start_head();
  Run run = box.launch(counting_job(box) + Words{"--workers", "1:2"});
  run.event("step");
  const int pid = box.status()["actors"][0]["pid"];
  kill(pid, SIGSTOP);
  CHECK_THAT(run.event("resize")["reason"].get<std::string>(), Says("stopped answering"));
  kill(pid, SIGCONT);
  run.await_training_on(2);
  check_each_sample_once_an_epoch(box, run);
}

TEST_CASE("a node behind a cut link is dropped, and joins again when the link is back") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(2);
  hosts[0].start_head({"--host", Hosts::address(0), "--cpus", "1"});
  hosts[1].join(hosts[0], {"--cpus", "1"});
  Run run = hosts[0].launch(counting_job(hosts[0]) + Words{"--workers", "1:2"});
  run.await_training_on(2);
  hosts.cut(1, 0);
  run.await_training_on(1);
  hosts.mend(1);
  run.await_training_on(2);
  check_each_sample_once_an_epoch(hosts[0], run);
}

TEST_CASE("many nodes finish a job") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  const char* chosen = std::getenv("RAYLITE_TEST_NODES");
  const int count = chosen == nullptr ? 6 : std::atoi(chosen);
  Hosts hosts(count);
  hosts[0].start_head({"--host", Hosts::address(0), "--cpus", "1"});
  for (int host = 1; host < count; ++host) hosts[host].join(hosts[0], {"--cpus", "1"});
  const Run run = hosts[0].ok({"submit", write_small_job(hosts[0]), "--workers", std::to_string(count), "--json"});
  CHECK(run.event("done")["identical_replicas"] == count);
}
