#include "base/environment.hpp"
#include "models/formats/keras.hpp"
#include "tests/support/hosts.hpp"
#include "tests/support/jobs.hpp"

TEST_CASE("with no cluster and no data, mnist trains on the sample and says so") {
  Sandbox box;
  const Run run = box.ok({"submit", "mnist", "--epochs", "2", "--out", "run"});
  CHECK_THAT(run.err(), Says("training on mnist-sample instead") && Says("step 10/") && !Says("\r"));
  CHECK_THAT(run.out(), Says("Trained on mnist-sample") && Says("not the full MNIST"));
  CHECK(std::stod(run.out().substr(run.out().find("accuracy: ") + 10)) > 88);
  CHECK_THAT(read_file(box / "run/job.toml"), Says("dataset = \"mnist-sample\""));
  CHECK(box.processes().empty());
  CHECK(fs::is_empty(box / "tmp"));
}

TEST_CASE("--json gives the events that the run folder keeps") {
  Sandbox box;
  box.start_head();
  const Run run = box.ok({"submit", write_small_job(box), "--workers", "2", "--json"});
  const Json start = run.event("start");
  CHECK(start["train_samples"] == 200);
  CHECK(start["total_steps"] == 21);
  CHECK(start["workers"] == 2);
  CHECK(start["collective"] == "shared-memory");
  CHECK(start.at("resumed_from").is_null());
  CHECK(run.events("step").size() == 3);
  CHECK(run.events("step")[1]["samples"] == 200 + 3 * 32);
  REQUIRE(run.events("eval").size() == 3);
  CHECK(run.events("eval")[2]["samples"] == 50);
  CHECK(run.events("eval")[2]["accuracy"] > 0.9);
  CHECK(run.event("done")["samples"] == 600);
  CHECK(run.event("done")["identical_replicas"] == 2);

  const fs::path folder = box / "runs" / start["job"].get<std::string>();
  CHECK(read_file(folder / "metrics.jsonl") == run.out());
  CHECK(read_file(folder / "model.json") == to_keras(model_from_keras(read_file(box / "small.json"))));
  box.ok({"submit", folder / "job.toml", "--out", "again"});
  CHECK((read_file(box / "again/model.safetensors") == read_file(folder / "model.safetensors")));
}

TEST_CASE("a global batch trains the same model on any number of workers and passes") {
  Sandbox box;
  box.start_head();
  // The last batch has one sample, so some workers have none.
  const Words job{"submit", write_small_job(box, 257), "--json", "--set", "train.global_batch=128",
                  "--set",  "train.batch=128"};
  const Run one = box.ok(job + Words{"--workers", "1", "--out", "one"});
  const Words other = GENERATE(Words{"--workers", "2"}, Words{"--workers", "3", "--set", "train.collective=ring"},
                               Words{"--workers", "2", "--set", "train.batch=24", "--set", "train.threads=2"});
  const Run many = box.ok(job + other + Words{"--out", "many"});
  CHECK(weights_difference(box / "many/model.safetensors", box / "one/model.safetensors") < 1e-3);
  CHECK(many.event("step")["loss"] == Approx(one.event("step")["loss"].get<double>()));
  CHECK(many.event("eval")["loss"] == Approx(one.event("eval")["loss"].get<double>()).epsilon(1e-4));
}

TEST_CASE("compressed gradients train nearly the same model") {
  Sandbox box;
  box.start_head();
  const Words job{"submit", write_small_job(box), "--workers", "2", "--json"};
  const Run plain = box.ok(job + Words{"--out", "plain"});
  const Run compressed = box.ok(
      job + Words{"--out", "small", "--set", GENERATE("train.compression=float16", "train.compression=bfloat16")});
  const double difference = weights_difference(box / "small/model.safetensors", box / "plain/model.safetensors");
  CHECK((difference > 0 && difference < 0.1));
  CHECK(compressed.event("step")["loss"] == plain.event("step")["loss"]);
}

TEST_CASE("initial weights come from a file, and the seed changes a run") {
  Sandbox box;
  const Words job{"submit", write_small_job(box), "--workers", "1", "--json"};
  const Json fresh = box.ok(job + Words{"--out", "first"}).event("step")["loss"];
  CHECK(box.ok(job + Words{"--seed", "1"}).event("step")["loss"] != fresh);
  CHECK(box.ok(job + Words{"--set", "model.weights=first/model.safetensors"}).event("step")["loss"] <
        fresh.get<double>() / 2);
}

TEST_CASE("data that was named but is wrong is an error, never the sample, and leaves no run") {
  Sandbox box;
  Run missing = box.run({"submit", "mnist", "--data", "nowhere", "--out", "run"});
  CHECK(missing.status() == 2);
  CHECK_THAT(missing.err(), Says("there is no folder") && Says("nowhere"));

  const fs::path job = write_small_job(box);
  const auto [name, bytes, complaint] = GENERATE(table<std::string, std::string, std::string>({
      {"test-images", idx_file({50, 8, 8}, "short"), "test-images is cut short"},
      {"test-images", idx_file({50, 1, 2}, std::string(100, 'x')), "test-images: the model takes inputs of 8×8×1"},
      {"train-labels", idx_file({200}, std::string(200, 3)), "has the label 3"},
  }));
  box.write("data/" + name, bytes);
  Run wrong = box.run({"submit", job, "--out", "run", "--json"});
  CHECK(wrong.status() == 1);
  CHECK_THAT(wrong.event("error")["message"].get<std::string>(), Says(complaint));
  CHECK_FALSE(fs::exists(box / "run"));
}

TEST_CASE("a folder that holds a run is refused and left alone") {
  Sandbox box;
  box.write("run/model.safetensors", "precious");
  Run run = box.run({"submit", "mnist", "--out", "run"});
  CHECK(run.status() == 2);
  CHECK_THAT(run.err(), Says("already holds a run"));
  CHECK(read_file(box / "run/model.safetensors") == "precious");
}

TEST_CASE("a loss that turns NaN stops the job and names the step") {
  Sandbox box;
  Run run = box.run({"submit", write_small_job(box), "--set", "optimizer.learning_rate=1e30", "--set",
                     "train.checkpoint_every=1", "--out", "run"});
  CHECK(run.status() == 1);
  CHECK_THAT(run.err(), Says("NaN or infinite at step 2"));
  CHECK_FALSE(fs::exists(box / "run/model.safetensors"));
  CHECK(fs::exists(box / "run/checkpoints/step-000000001.safetensors"));
  CHECK_FALSE(fs::exists(box / "run/checkpoints/step-000000002.safetensors"));
}

TEST_CASE("a terminal gets a progress bar") {
  Sandbox box;
  box.environment["TERM"] = "xterm";
  const std::string command =
      fmt::format("'{}' submit {}", installed_file("raylite").string(), write_small_job(box).string());
  Run run = box.launch_program({"script", "--quiet", "--return", "--command", command, "/dev/null"});
  REQUIRE(run.status() == 0);
  CHECK_THAT(run.out(), Says("\r[===") && Says("left\033[K") && Says("Test accuracy"));
}

TEST_CASE("two hosts train over the ring, although only one can see the data") {
  SKIP_UNLESS(Hosts::are_permitted(), Hosts::why_not);
  Hosts hosts(2);
  const fs::path job = write_small_job(hosts[0]);
  hosts.shell(1, fmt::format("mount -t tmpfs hidden {}", (hosts[0] / "data").string()));
  hosts[0].start_head({"--cpus", "1", "--host", "0.0.0.0"});
  hosts[1].join(hosts[0], {"--cpus", "1"});
  CHECK(hosts[1].status()["nodes"][1]["host"] == Hosts::address(1));

  const Run run = hosts[0].ok({"submit", job, "--workers", "2", "--json"});
  CHECK(run.event("start")["collective"] == "ring");
  CHECK(run.event("done")["identical_replicas"] == 2);
  CHECK(run.event("done")["accuracy"] > 0.9);
  CHECK(std::ranges::count_if(fs::directory_iterator(hosts[1] / "home/store"),
                              [](const auto& file) { return file.path().extension() == ".copy"; }) == 4);
}

TEST_CASE("with batch norm, a batch of one sample gives the same update on four workers as on one") {
  Sandbox box;
  box.start_head();
  const Words job =
      Words{"submit", write_small_job(box), "--set", "train.global_batch=1", "--steps", "5"} + with_batch_norm(box);
  for (const char* workers : {"1", "4"}) box.ok(job + Words{"--workers", workers, "--out", workers});
  CHECK(weights_difference(box / "4/model.safetensors", box / "1/model.safetensors") == 0);
}
