#include <csignal>

#include "tests/support/hosts.hpp"
#include "tests/support/jobs.hpp"

namespace {

std::vector<fs::path> checkpoints_in(const fs::path& run) {
  std::vector<fs::path> files(fs::directory_iterator(run / "checkpoints"), {});
  std::ranges::sort(files);
  return files;
}

bool have_same_weights(const Sandbox& box, const std::string& run, const std::string& other) {
  return read_file(box / run / "model.safetensors") == read_file(box / other / "model.safetensors");
}

}  // namespace

TEST_CASE("a run whose every process is killed or terminated resumes to the same bytes") {
  Sandbox box;
  box.start_head();
  const Words job = endless_job(box) + with_batch_norm(box) +
                    Words{"--workers", "2", "--set", "optimizer.schedule.warmup_epochs=5000"};
  Run run = box.launch(job + Words{"--out", "run", "--resume"});
  run.event("checkpoint");
  const int signal = GENERATE(SIGKILL, SIGTERM);
  for (const int pid : box.processes()) kill(pid, signal);
  run.status();
  REQUIRE(eventually([&] { return box.processes().empty(); }));
  if (signal == SIGTERM) CHECK_THAT(read_file(box / "run/metrics.jsonl"), Says("cancelled after step"));

  box.start_head();
  const std::string steps = "train.steps=" + std::to_string(run.events("checkpoint").back()["step"].get<int>() + 2001);
  const Run resumed = box.ok(job + Words{"--out", "run", "--resume", "--set", steps});
  CHECK(resumed.event("start")["resumed_from"] >= 500);
  const Run calm = box.ok(job + Words{"--out", "calm", "--set", steps});
  CHECK(have_same_weights(box, "run", "calm"));
  for (const char* field : {"step", "epoch", "samples", "learning_rate", "loss"})
    CHECK(resumed.events("step").back()[field] == calm.events("step").back()[field]);
}

TEST_CASE("a run resumes on another number of workers with its batch and its scaled rate") {
  Sandbox box;
  box.start_head();
  const Words job{"submit",
                  write_small_job(box),
                  "--json",
                  "--set",
                  "optimizer.scale_with_workers=true",
                  "--set",
                  "optimizer.schedule.warmup_epochs=3"};
  const Run whole = box.ok(job + Words{"--workers", "2", "--out", "whole"});
  box.ok(job + Words{"--workers", "2", "--out", "parts", "--steps", "9"});
  const Run rest = box.ok(job + Words{"--workers", "3", "--out", "parts", "--resume"});
  CHECK(rest.events("step").back()["learning_rate"] == whole.events("step").back()["learning_rate"]);
  CHECK(weights_difference(box / "parts/model.safetensors", box / "whole/model.safetensors") < 1e-3);
}

TEST_CASE("evaluation gives the same counts and metrics on 1, 3 and 7 workers, and changes nothing") {
  Sandbox box;
  box.start_head({"--cpus", "7"});
  const Words job =
      Words{"submit", write_small_job(box), "--json", "--out", "run", "--steps", "3"} + with_batch_norm(box);
  const Json trained = box.ok(job + Words{"--workers", "2", "--set", "data.preprocess=none"}).event("eval");
  const std::string metrics = read_file(box / "run/metrics.jsonl");
  for (const char* workers : {"1", "3", "7"}) {
    const Json evaluated = box.ok(job + Words{"--evaluate", "--workers", workers}).event("eval");
    for (const char* field : {"step", "epoch", "samples", "accuracy"}) CHECK(evaluated[field] == trained[field]);
    CHECK(evaluated["loss"] == Approx(trained["loss"].get<double>()).epsilon(1e-6));
  }
  CHECK(read_file(box / "run/metrics.jsonl") == metrics);
  CHECK_THAT(box.run({"submit", "small.toml", "--evaluate", "--out", "nothing"}).err(), Says("holds no run"));
}

TEST_CASE("resuming with another model, data set or recipe is refused with the difference named") {
  Sandbox box;
  const Words job{"submit", write_small_job(box), "--out", "run", "--workers", "1"};
  box.ok(job + Words{"--steps", "2"});
  const std::string before = read_file(box / "run/job.toml");
  const auto refusal = [&](const Words& more) { return box.run(job + Words{"--resume"} + more).err(); };
  CHECK_THAT(refusal({"--seed", "5"}), Says("has train.seed = 0, not 5"));
  CHECK_THAT(refusal({"--steps", "1"}), Says("at step 2, already past"));
  std::string model = read_file(box / "small.json");
  box.write("wider.json", model.replace(model.find("96"), 2, "97"));
  CHECK_THAT(refusal({"--set", "model.source=wider.json"}), Says("its layer 'dense' has units = 96, not 97"));
  CHECK_THAT(refusal({"--set", "data.train=data/test-images"}), Says("trained on 200 samples, but this data has 50"));
  box.write("data/train-labels", idx_file({200}, std::string(200, 1)));
  CHECK_THAT(refusal({}), Says("other images or labels"));
  CHECK(read_file(box / "run/job.toml") == before);
  fs::remove_all(box / "run/checkpoints");
  CHECK_THAT(refusal({}), Says("no checkpoint left"));
}

TEST_CASE("a damaged checkpoint is named and passed over, and having no other is an error") {
  Sandbox box;
  const Words job{"submit", write_small_job(box),       "--out",   "run", "--workers", "1", "--json",
                  "--set",  "train.checkpoint_every=4", "--resume"};
  box.ok(job);
  fs::copy(box / "run", box / "whole", fs::copy_options::recursive);
  const auto files = checkpoints_in(box / "run");
  REQUIRE(files.size() == 3);
  fs::resize_file(files[2], 5000);
  std::string flipped = read_file(files[1]);
  flipped[flipped.size() - 9] ^= 1;
  write_file(files[1], flipped);
  box.write("run/checkpoints/step-000000040.safetensors.1234.partial", "killed while saving");

  const Run resumed = box.ok(job);
  CHECK_THAT(resumed.err(),
             Says(files[2].string() + ": it is cut short") && Says(files[1].string() + ": it is damaged"));
  CHECK(resumed.event("start")["resumed_from"] == 32);
  CHECK(have_same_weights(box, "run", "whole"));
  CHECK(checkpoints_in(box / "run") == files);
  for (const auto& file : files) fs::resize_file(file, 5000);
  CHECK_THAT(box.run(job).err(), Says("error: no checkpoint in"));
}

TEST_CASE("on a full disk the earlier checkpoints stay, and a failed final save is an error") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(1);
  const Words job{"submit", write_small_job(hosts[0]), "--out", "disk/run", "--workers", "1", "--json",
                  "--set",  "train.checkpoint_every=4"};
  hosts.shell(0, "mkdir disk && mount -t tmpfs -o size=240k small disk");
  Run run = hosts[0].run(job);
  CHECK(run.status() == 1);
  CHECK_THAT(run.event("error")["message"].get<std::string>(), Says("checkpoint of step 39") && Says("No space left"));
  hosts.shell(0, "mount -o remount,size=9m disk");
  CHECK(hosts[0].ok(job + Words{"--resume"}).event("start")["resumed_from"] == 8);
}

TEST_CASE("a checkpoint of format version 1 still resumes") {
  Sandbox box;
  fs::copy("tests/trainer/fixtures/run-v1", box / "run", fs::copy_options::recursive);
  const Run run = box.ok({"submit", write_small_job(box), "--out", "run", "--resume", "--workers", "1", "--json"});
  CHECK(run.event("start")["resumed_from"] == 20);
  CHECK(run.event("step")["loss"] < 0.5);
}

TEST_CASE("a killed driver starts again from its checkpoint, and a second job on its folder is refused") {
  Sandbox box;
  box.start_head();
  const Words job = endless_job(box) + Words{"--workers", "2", "--out", "run", "--resume"};
  Run run = box.launch(job);
  run.event("checkpoint");
  CHECK_THAT(box.run(job).err(), Says("another job is using"));

  const Json status = box.status();
  for (const int pid : box.processes()) {
    const bool is_worker =
        std::ranges::any_of(status["actors"], [&](const Json& actor) { return actor["pid"] == pid; });
    if (!is_worker && read_file(fmt::format("/proc/{}/environ", pid)).find("RAYLITE_ASSIGNED") != std::string::npos)
      kill(pid, SIGKILL);
  }
  CHECK(run.await("start", [](const Json& start) { return !start["resumed_from"].is_null(); })["resumed_from"] >= 500);
  run.await_training_on(2);
  run.signal(SIGINT);
  CHECK(run.status() == 130);
}

TEST_CASE("a job whose driver's node is lost fails, naming its checkpoint") {
  Sandbox head;
  Sandbox node;
  head.start_head();
  node.join(head, {});
  Run run = node.launch(endless_job(node) + Words{"--workers", "1", "--out", "run"});
  run.await("checkpoint", [](const Json& saved) { return saved["step"] > 500; });
  kill(head.status()["nodes"][1]["pid"], SIGKILL);
  CHECK(run.status() == 1);
  CHECK_THAT(run.err(), Says("its latest checkpoint is 127.0.0.1:" + (node / "run/checkpoints/step-").string()));
}

TEST_CASE("a data file that changes stops the run, with its name") {
  Sandbox box;
  Run run = box.launch(endless_job(box));
  run.event("step");
  box.write("data/train-labels", idx_file({200}, std::string(200, 1)));
  CHECK(run.status() == 1);
  CHECK_THAT(run.err(), Says("train-labels changed during the run"));
}
