#include <csignal>
#include <sstream>

#include "tests/support/jobs.hpp"
#include "tests/support/tables.hpp"

namespace {

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace

TEST_CASE("AUC and MAP@12 over several ranks are those of the predictions") {
  Sandbox box;
  box.start_head();
  const Words job = clicks_job(box) + Words{"--out", "run"};
  const Json done = box.ok(job + Words{"--workers", "3"}).event("done");
  CHECK(done["auc"] > 0.85);

  const auto rows = lines_of(read_file(box / "test.csv"));
  std::vector<std::tuple<int, double, bool>> scored;
  for (const std::string& line : lines_of(box.ok({"predict", "run", "test.csv", "--json"}).out())) {
    const Json prediction = Json::parse(line);
    const std::string& row = rows.at(prediction["line"].get<size_t>() - 1);
    scored.emplace_back(std::stoi(row), prediction["outputs"][0], row.ends_with("yes"));
  }
  REQUIRE(scored.size() == rows.size() - 1);
  double pairs = 0, in_order = 0, precision = 0;
  for (const auto& [display, score, is_clicked] : scored) {
    double rank = 1;
    for (const auto& [other_display, other_score, other_is_clicked] : scored) {
      if (!is_clicked || other_is_clicked) continue;
      ++pairs;
      in_order += score == other_score ? 0.5 : (score > other_score ? 1 : 0);
      rank += display == other_display && other_score > score ? 1 : 0;
    }
    precision += is_clicked && rank <= 12 ? 1 / rank / 50 : 0;
  }
  CHECK(done["auc"].get<double>() == Approx(in_order / pairs).epsilon(1e-4));
  CHECK(done["map_at_12"].get<double>() == Approx(precision));

  box.write("train.csv", clicks_csv(20, 9));  // The run's own vocabularies still count.
  CHECK(box.ok(job + Words{"--workers", "2", "--evaluate"}).event("done")["auc"].get<double>() ==
        Approx(done["auc"].get<double>()));
  CHECK_THAT(box.run(job + Words{"--resume", "--epochs", "99"}).err(), Says("it was trained on"));
}

TEST_CASE("a table's job resumes exactly, and gives the same weights on any number of workers") {
  Sandbox box;
  box.start_head();
  const Words job = clicks_job(box) + Words{"--set", "data.validation=0.25"};
  const Run whole = box.ok(job + Words{"--workers", "2", "--out", "whole"});
  box.ok(job + Words{"--workers", "2", "--out", "parts", "--steps", "17"});
  CHECK_THAT(box.run(job + Words{"--out", "parts", "--resume", "--set", "features.log=price"}).err(),
             Says("has features.log = nothing"));
  box.ok({"submit", "whole/job.toml", "--out", "parts", "--resume"});
  CHECK((read_file(box / "parts/model.safetensors") == read_file(box / "whole/model.safetensors")));
  CHECK_THAT(box.run(job + Words{"--out", "whole", "--evaluate", "--set", "data.validation=0.9"}).err(),
             Says("samples that it was trained on"));
  box.ok(job + Words{"--workers", "3", "--out", "three"});
  CHECK(weights_difference(box / "three/model.safetensors", box / "whole/model.safetensors") < 1e-3);
  // With displays cut apart, most would have no click.
  CHECK(whole.events("eval").rbegin()[1]["map_at_12"] > 0.6);
}

TEST_CASE("a table's job whose workers are killed ends bit-identical") {
  Sandbox box;
  box.start_head();
  const Words job = clicks_job(box) + Words{"--workers", "2"};
  Run run = box.launch(job + Words{"--out", "hit", "--steps", "1000000000", "--set", "train.eval_every=1000", "--set",
                                   "train.checkpoint_every=1000"});
  for (int victim = 0; victim < 2; ++victim) {
    run.await_training_on(2);
    kill(box.status()["actors"][victim]["pid"], SIGKILL);
    run.await("resize", [&](const Json&) { return std::ssize(run.events("resize")) > victim; });
  }
  run.await_training_on(2);
  run.signal(SIGINT);
  REQUIRE(run.status() == 130);
  box.ok(job + Words{"--out", "calm", "--steps", run.events("checkpoint").back()["step"].dump(), "--set",
                     "train.eval_every=1000"});
  CHECK((read_file(box / "hit/model.safetensors") == read_file(box / "calm/model.safetensors")));
}

TEST_CASE("inferred features are printed and kept, and mistakes in a table's job are named") {
  Sandbox box;
  box.start_head();
  const Words declared = clicks_job(box);
  const Words job{"submit", box.write("short.toml", R"(model.source = "wide-deep"
data = { format = "csv", train = "train.csv", label_key = "Clicked", group_key = "display" })"),
                  "--workers", "1"};
  CHECK_THAT(box.ok(job + Words{"--out", "run"}).err(),
             Says("price    numeric") && Says("ad       vocabulary  41") && Says("positive label is 'yes'"));
  CHECK_THAT(read_file(box / "run/job.toml"), Says("numeric = [\"price\"]"));
  const auto refusal = [&](const Words& words, const std::string& setting) {
    return box.run(words + Words{"--set", setting}).err();
  };
  CHECK_THAT(refusal(job, "features.numeric=prise"), Says("no column 'prise'; did you mean 'price'?"));
  CHECK_THAT(refusal(job, "features.categorical={ad={dims=3}}"), Says("did you mean 'dim'?"));
  CHECK_THAT(refusal(job, "features.numeric=clicked"), Says("cannot also be a feature"));
  CHECK_THAT(refusal(job, "model.source=mnist-cnn"), Says("no other model takes csv"));
  CHECK_THAT(refusal(declared, "optimizer.learning_rate=1"), Says("[optimizer.wide] or [optimizer.deep]"));
  CHECK_THAT(box.run({"submit", "wide-deep"}).err(), Says("Adult") && Says("RAYLITE_OFFLINE"));
}

TEST_CASE("a table's run of format version 1 still predicts") {
  Sandbox box;
  box.write("new.csv", "ad,price,tags\nad3,2.5,a|d\n");
  const Json line =
      box.ok({"predict", fs::absolute("tests/trainer/fixtures/table-run-v1"), "new.csv", "--json"}).json();
  CHECK(line["outputs"][0].get<double>() == Approx(0.864221).epsilon(1e-5));
}
