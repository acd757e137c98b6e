#include "tests/support/images.hpp"

#include "models/formats/safetensors.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/sandbox.hpp"

namespace {

const Words class_names{"ants", "bees & wasps", "céleri"};

/// Its test folder lacks the first class.
Words folder_job(const Sandbox& box) {
  write_small_job(box);
  Random random(1);
  for (int sample = 0; sample < 150; ++sample) {
    const int label = sample < 120 ? sample % 3 : 1 + sample % 2;
    box.write(fmt::format("{}/{}/{}.png", sample < 120 ? "train" : "test", class_names[label], sample),
              png_file(8, 8, striped_pixels(label, random)));
  }
  box.write("train/ants/notes.txt", "");
  return {"submit", box.write("folders.toml", R"(model = { source = "small.json" }
data = { format = "images", train = "train", test = "test", augment = { flip = "horizontal", shift = 0.05 } }
train = { epochs = 6, batch = 16, threads = 1, workers = 2 }
optimizer = { learning_rate = 0.005 })"),
          "--json"};
}

std::vector<float> tensor_in(const fs::path& run, const std::string& name) {
  const auto tensors = from_safetensors(read_file(run / "model.safetensors"));
  return std::ranges::find(tensors, name, &Tensor::name)->values.to_vector();
}

}  // namespace

TEST_CASE("a folder of images trains, is scored right without one class, and labels files") {
  Sandbox box;
  box.start_head();
  const Run run = box.ok(folder_job(box) + Words{"--out", "run"});
  CHECK(run.event("done")["accuracy"] == 1);
  CHECK_THAT(run.err(), Says("skipped 1 file") && Says("conv2d         Conv2D        6×6×8"));
  const Json label = box.ok({"predict", "run", "test/céleri/121.png", "--json"}).json();
  CHECK(label["class"] == "céleri");
  CHECK(label["outputs"][2] == label["confidence"]);
  CHECK(std::ranges::count(box.ok({"predict", "run", "test"}).out(), '\n') == 30);

  CHECK_THAT(box.run(folder_job(box) + Words{"--set", "data.test=data"}).err(),
             Says("a subfolder of images for each class"));
  const Words job = folder_job(box);
  box.write("train/ants/9.png", read_file(box / "train/ants/9.png").substr(0, 60));
  CHECK_THAT(box.run(job).err(), Says("ants/9.png: it is a damaged PNG"));
  CHECK_THAT(box.run({"predict", "run", "train/ants/9.png"}).err(), Says("ants/9.png: it is a damaged PNG"));
}

TEST_CASE("an exported model can be fine-tuned, with its frozen layers kept and its last one fresh") {
  Sandbox box;
  box.start_head();
  const Words job = folder_job(box);
  box.ok(job + Words{"--out", "first"});
  box.ok({"export", "first", "first.keras"});
  CHECK_THAT(box.run({"export", "first", "first.keras"}).err(), Says("already exists"));

  CHECK_THAT(box.run(job + Words{"--set", "model.source=first.keras", "--set", "data.preprocess=unit"}).err(),
             Says("would do it twice"));

  const Words tuning =
      job + Words{"--set", "model.source=first.keras", "--set", "data.train=test", "--set", "model.classes=auto"};
  const Run tuned = box.ok(tuning + Words{"--set", "model.freeze=conv*", "--out", "second"});
  CHECK_THAT(tuned.err(), Says("4 loaded, 2 fresh, 2 frozen"));
  CHECK(tuned.event("start")["preprocess"] == "none");
  CHECK(tensor_in(box / "second", "conv2d/kernel") == tensor_in(box / "first", "conv2d/kernel"));
  CHECK(tensor_in(box / "second", "dense/kernel") != tensor_in(box / "first", "dense/kernel"));
  CHECK(tensor_in(box / "second", "dense_1/bias").size() == 2);
  CHECK_THAT(box.run(tuning + Words{"--set", "model.freeze=conv2"}).err(), Says("did you mean 'conv2d'?"));
  CHECK_THAT(
      box.run(job + Words{"--set", "model.source=" + fs::absolute("tests/models/fixtures/nested.h5").string()}).err(),
      Says("set data.preprocess"));
}

TEST_CASE("a run's weights, and its export, bring their preprocessing and the order of their classes") {
  Sandbox box;
  box.start_head();
  const Words job = folder_job(box);
  box.ok(job + Words{"--out", "first", "--set", "data.preprocess=tf", "--set",
                     "data.class_names=['céleri', 'ants', 'bees & wasps']"});
  box.ok({"export", "first", "first.keras"});
  for (const char* source : {"model.weights=first/model.safetensors", "model.source=first.keras"})
    CHECK(box.ok(job + Words{"--set", source, "--set", "optimizer.learning_rate=0", "--steps", "1"})
              .event("done")["accuracy"] == 1);
}

TEST_CASE("early stopping ends a run with its best weights, also across a resume") {
  Sandbox box;
  box.start_head();
  const Words job = folder_job(box) +
                    Words{"--set", "data.validation=0.25", "--set", "train.patience=3", "--set", "train.min_delta=0.1"};
  const Run run = box.ok(job + Words{"--epochs", "500", "--out", "whole"});
  const Json done = run.event("done");
  const int best = done["best_step"];
  CHECK(run.event("start")["train_samples"] == 90);
  CHECK(run.event("eval")["samples"] == 30);
  CHECK(done["step"] == best + 3 * 3);

  const Run short_run = box.ok(job + Words{"--steps", std::to_string(best), "--out", "short"});
  CHECK((read_file(box / "short/model.safetensors") == read_file(box / "whole/model.safetensors")));
  CHECK(run.events("eval").back()["loss"] == short_run.events("eval").back()["loss"]);
  box.ok(job + Words{"--steps", std::to_string(best + 3), "--out", "short", "--resume"});
  CHECK(box.ok(job + Words{"--epochs", "500", "--out", "short", "--resume"}).event("done")["step"] == done["step"]);
  CHECK((read_file(box / "short/model.safetensors") == read_file(box / "whole/model.safetensors")));
}

TEST_CASE("gzipped shards that are sorted by class train well, and resume exactly") {
  Sandbox box;
  box.start_head();
  write_small_job(box);
  Random random(1);
  for (int label = 0; label < 3; ++label) {
    std::string records;
    for (int sample = 0; sample < 100; ++sample) records += record_of(striped_pixels(label, random), label);
    box.write(fmt::format("shard-{}.gz", label), gzipped(records));
  }
  const Words job{"submit", "--json", box.write("records.toml", R"(model = { source = "small.json", classes = "auto" }
data = { format = "tfrecord", train = "shard-*", validation = 0.1, image_key = "image", label_key = "label", augment = { zoom = 0.1 } }
train = { epochs = 2, batch = 8, threads = 1, workers = 2 }
optimizer = { name = "sgd", momentum = 0.9, schedule = { name = "step" }, learning_rate = 0.05 })")};
  CHECK(box.ok(job + Words{"--out", "whole"}).event("eval")["accuracy"] == 1);
  box.ok(job + Words{"--out", "parts", "--steps", "7"});
  box.ok(job + Words{"--out", "parts", "--resume"});
  CHECK((read_file(box / "parts/model.safetensors") == read_file(box / "whole/model.safetensors")));
}
