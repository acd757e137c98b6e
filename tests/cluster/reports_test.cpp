#include <set>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "models/formats/safetensors.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/sandbox.hpp"
#include "trainer/reports/time_summary.hpp"

TEST_CASE("TensorBoard reads the events' values, with a resumed run's in place of those that were lost") {
  Sandbox box;
  SKIP_UNLESS(box.launch_program({"python3", "-c", "import tensorboard"}).status() == 0,
              "TensorBoard is not installed");
  const Words job{"submit",
                  write_small_job(box),
                  "--out",
                  "run",
                  "--json",
                  "--set",
                  "train.log_every=1",
                  "--set",
                  "train.checkpoint_every=10",
                  "--set",
                  "train.eval_every=10"};
  box.ok(job + Words{"--steps", "30"});
  fs::remove(box / "run/checkpoints/step-000000030.safetensors");
  const Run resumed = box.ok(job + Words{"--steps", "25", "--resume"});
  Run reader = box.launch_program({"python3", fs::absolute("tests/cluster/read_tensorboard.py"), "run"});
  const int status = reader.status();
  INFO(reader.err());
  REQUIRE(status == 0);
  const Json tags = reader.json();

  Json expected;
  std::istringstream lines(read_file(box / "run/metrics.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    const Json event = Json::parse(line);
    if ((event["event"] != "step" && event["event"] != "eval") || event["step"] > 25) continue;
    for (const std::string field : {"loss", "accuracy", "learning_rate", "samples_per_s", "workers"}) {
      if (event.contains(field))
        expected[event.value("split", "train") + "/" + field][event["step"].dump()] = event[field].get<float>();
    }
  }
  CHECK(expected["train/loss"].size() == 25);
  for (const auto& [tag, values] : expected.items()) CHECK(tags.at(tag) == values);
  for (const Tensor& weight : from_safetensors(read_file(box / "run/model.safetensors"))) {
    const Json& histogram = tags.at(weight.name).at("25");
    CHECK(histogram[0].get<float>() == Approx(std::ranges::min(weight.values)));
    CHECK(histogram[1].get<float>() == Approx(std::ranges::max(weight.values)));
    CHECK(histogram[2] == weight.values.size());
  }
}

TEST_CASE("a trace has every rank's ops, waits and checkpoints over a bounded run of steps, and changes no result") {
  Sandbox box;
  const std::string strategy = GENERATE("allreduce", "parameter-server");
  const Words job{
      "submit", write_small_job(box),        "--workers", "2", "--steps", "150", "--set", "train.checkpoint_every=40",
      "--set",  "train.strategy=" + strategy};
  box.start_head();
  const Run traced = box.ok(job + Words{"--out", "traced", "--trace"});
  CHECK_THAT(traced.err(), Says("traced 100 steps") && Says("MS A STEP") && Says("Convolve 3x3 over 8x8x1"));
  CHECK_THAT(traced.out(), Says("\nTime: start ") && !Says("timing"));
  std::map<std::pair<int, std::string>, int> counts;
  const Json trace = Json::parse(read_file(box / "traced/trace.json"));
  for (const Json& span : trace["traceEvents"]) {
    if (span["ph"] != "X") continue;
    for (const char* field : {"cat", "name"}) ++counts[{span["pid"], span[field]}];
    if (span["ts"] < 0 || span["dur"] < 0) FAIL(span);
  }
  for (const int rank : {0, 1}) {
    for (const char* each_step : {"step", "input", "Score", strategy == "allreduce" ? "allreduce" : "push"})
      CHECK(counts[{rank, each_step}] == 100);
  }
  CHECK(counts[{0, "checkpoints"}] == 2);

  const Json done = box.ok(job + Words{"--out", "plain", "--json"}).event("done");
  CHECK(read_file(box / "plain/model.safetensors") == read_file(box / "traced/model.safetensors"));
  CHECK_FALSE(fs::exists(box / "plain/trace.json"));
  double accounted = done["start_seconds"];
  for (const char* activity : trainer::activity_names) {
    CHECK(done[trainer::seconds_field(activity)] > 0);
    accounted += done[trainer::seconds_field(activity)].get<double>();
  }
  CHECK(accounted == Approx(done["seconds"].get<double>()).epsilon(0.01));
  CHECK_THAT(box.ok(job + Words{"--out", "traced", "--trace", "--resume"}).err(), Says("no trace was written"));
  CHECK(Json::parse(read_file(box / "traced/trace.json")) == trace);
}

TEST_CASE("the summary names a rank only if its own work holds the others up") {
  Random random(3);
  for (int round = 0; round < 200; ++round) {
    const int workers = random.between(2, 9);
    const int slow = random.chance() ? random.between(0, workers - 1) : -1;
    trainer::TimeSummary summary;
    for (int rank = 0; rank < workers; ++rank) {
      const double own = 10 * double{rank == slow ? random.real(1.4F, 3) : random.real(1, 1.1F)};
      summary.add(Event("timing")
                      .set("rank", rank)
                      .set("workers", workers)
                      .set("steps", 100)
                      .set("node", std::to_string(rank))
                      .set(random.pick({"input_seconds", "compute_seconds"}), own)
                      .set("communication_seconds", 30 - own));
    }
    Event done("done");
    summary.write_to(done);
    CHECK(done.text("slow_node") == (slow < 0 ? "" : std::to_string(slow)));
    CHECK(done.number("input_seconds") + done.number("compute_seconds") + done.number("communication_seconds") ==
          Approx(30));
  }
}
