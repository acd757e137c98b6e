#include <csignal>

#include "models/build.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/tables.hpp"
#include "trainer/server/sharding.hpp"

namespace {

const Words with_servers{"--set", "train.strategy=parameter-server", "--set", "train.servers=3"};

}  // namespace

TEST_CASE("servers hold every weight once, and about as many each") {
  const auto table = graph::build(WideDeep{3, {{"large", 100'003, 8}, {"small", 5, 4}}, {300, 200}}.model()).table;
  for (const size_t servers : {1, 2, 7}) {
    std::vector<int> holders(table.flat_size);
    for (const auto& shards : trainer::shard(table, servers)) {
      size_t load = 0;
      for (const trainer::Shard& shard : shards) {
        for (int& count : std::span(holders).subspan(shard.offset(), shard.size())) ++count;
        load += shard.size();
      }
      CHECK(static_cast<double>(load * servers) == Approx(table.count()).epsilon(0.15));
    }
    CHECK(std::cmp_equal(std::ranges::count(holders, 1), table.count()));
  }
}

TEST_CASE("synchronous servers give allreduce's weights, and either resumes the other's run") {
  Sandbox box;
  box.start_head();
  const Words images = Words{"submit",
                             "--json",
                             write_small_job(box),
                             "--set",
                             "train.precision=float16",
                             "--set",
                             "optimizer.name=sgd",
                             "--set",
                             "optimizer.momentum=0.5"} +
                       with_batch_norm(box);
  for (const Words& kind : {images, clicks_job(box)}) {
    for (const char* run : {"allreduce", "servers", "both"}) fs::remove_all(box / run);
    const Words job = kind + Words{"--workers", "3", "--steps", "20"};
    const Run expected = box.ok(job + Words{"--out", "allreduce"});
    const Run run = box.ok(job + with_servers + Words{"--out", "servers"});
    CHECK(run.events("step").back()["loss"].get<double>() ==
          Approx(expected.events("step").back()["loss"].get<double>()).epsilon(1e-4));
    box.ok(job + Words{"--out", "both", "--set", "train.steps=6"});
    box.ok(job + with_servers + Words{"--out", "both", "--resume", "--set", "train.steps=13"});
    box.ok(job + Words{"--out", "both", "--resume"});
    for (const char* other : {"servers", "both"})
      CHECK(weights_difference(box / other / "model.safetensors", box / "allreduce/model.safetensors") < 1e-3);
  }
}

TEST_CASE("asynchronous training learns, stops at a divergence, and names a lost server") {
  Sandbox box;
  box.start_head();
  const Words job = clicks_job(box) + with_servers + Words{"--workers", "3", "--set", "train.staleness=4"};
  CHECK(box.ok(job).event("done")["auc"] > 0.85);
  CHECK_THAT(box.run(job + Words{"--set", "optimizer.deep.learning_rate=1e30"}).err(), Says("NaN or infinite at step"));

  Run run = box.launch(job + Words{"--epochs", "1000000"});
  run.event("checkpoint");
  const Json status = box.status();
  for (const Json& actor : status["actors"]) {
    if (!actor.contains("rank") && kill(actor["pid"], SIGKILL) == 0) break;
  }
  const Json resize = run.event("resize");
  CHECK_THAT(resize["reason"].get<std::string>(), Says("ParameterServer"));
  CHECK(std::ranges::count(run.events("checkpoint"), resize["step"], [](const Json& event) { return event["step"]; }) >
        0);
  run.await_training_on(3);
}
