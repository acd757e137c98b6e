#include "trainer/job.hpp"

#include <nlohmann/json.hpp>

#include "models/replica.hpp"
#include "tests/support/jobs.hpp"
#include "trainer/schedule.hpp"
#include "trainer/staffing.hpp"

using namespace raylite::trainer;

namespace {

Job job_with(const std::string& more, const std::vector<Setting>& settings = {}) {
  return parse_job("model.source = 'net.json'\ndata.format = 'idx'\ndata.train = 'a-images'\n" + more, "job.toml",
                   "/jobs", settings);
}

}  // namespace

TEST_CASE("paths are relative to the job file, and a printed job reads back the same") {
  const Job job = job_with(
      "model.classes = 'auto'\nmodel.freeze = 'a*'\ndata.validation = 0.25\ndata.image_size = [4, "
      "5]\n[optimizer]\nlearning_rate = 3e-5\n",
      {{"model.weights", "it's \"odd\"\\"}});
  CHECK(job.model.source == "/jobs/net.json");
  CHECK(job.data.folder == "/jobs");
  CHECK(job.model.weights == fs::current_path() / "it's \"odd\"\\");
  const Job again = parse_job(to_toml(job), "printed", "/elsewhere");
  CHECK(to_toml(again) == to_toml(job));
  CHECK(again.optimizer.learning_rate == 3e-5);
}

TEST_CASE("a byte-order mark, CRLF and capitals in a name change nothing") {
  const Job saved = parse_job("\xEF\xBB\xBFmodel.source = 'net.json'\r\ndata.format = 'IDX'\r\ndata.train = 'a-images'",
                              "job.toml", "/jobs");
  CHECK(to_toml(saved) == to_toml(job_with("")));
}

TEST_CASE("a mistake in a job is a usage error that says where and what") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"[train]\nepohcs = 2", "job.toml:5: unknown key 'train.epohcs'; did you mean 'train.epochs'?"},
      {"[train]\nlearning_rate = 2", "did you mean 'optimizer.learning_rate'?"},
      {"optimizer.name = 'adm'", "did you mean 'adam'?"},
      {"train.batch = 0", "train.batch = 0 must be at least 1"},
      {"train.batch = 1.5", "must be a whole number"},
      {"train.batch = 99999999999", "not so large"},
      {"train.batch = true", "must be a whole number"},
      {"optimizer.learning_rate = nan", "must be a number"},
      {"data.shuffle = 'no'", "must be true or false"},
      {"train.batch = ", "job.toml:4:"},
      {"optimizer.momentum = 0.9", "job.toml:4: optimizer.momentum needs optimizer.name = sgd or rmsprop"},
      {"train.patience = 2", "train.patience needs data.validation"},
      {"optimizer = { clipnorm = 1, clipvalue = 1 }", "the only clipping"},
      {"optimizer.schedule = { name = 'piecewise', epochs = [1, 2], factors = [0.1] }", "as many factors"},
      {"data.image_size = [8, 8, 3]", "[height, width]"},
      {"data.augment = { flip = 'horizontl' }", "did you mean 'horizontal'?"},
      {R"(data.test = "a\train")", "control character"},
  }));
  CHECK_THROWS_AS(job_with(text), UsageError);
  CHECK_THROWS_WITH(job_with(text), Says(complaint));
  CHECK_THROWS_WITH(parse_job("", "empty.toml", "/"), "empty.toml: model.source is required");
  CHECK_THROWS_WITH(load_job("mnst"), Says("did you mean 'mnist'?"));
  CHECK_THROWS_WITH(load_job("mnist", {{"data.folder", "caf\xe9"}}), Says("not UTF-8"));
}

TEST_CASE("a length given on the command line replaces the file's") {
  Job job = load_job("mnist", {{"train.steps", "5000"}});
  settle_recipe(job, {2, 2});
  CHECK(Schedule(job, 60'000).total_steps() == 5000);
}

TEST_CASE("the mnist job warms up from 0.001 to 0.001 times its workers over three epochs") {
  Job job = load_job("mnist");
  settle_recipe(job, {4, 4});
  const Schedule schedule(job, 60'000);
  CHECK(schedule.steps_per_epoch() == 118);
  CHECK(schedule.total_steps() == 5 * 118);
  CHECK(schedule.learning_rate(0) == 0.001);
  CHECK(schedule.learning_rate(177) == Approx(0.0025));
  CHECK(schedule.learning_rate(354) == 0.004);
  CHECK(schedule.positions_of(117).size() == 60'000 - 117 * 512);
  CHECK(schedule.samples_before(119) == 60'512);

  Job rerun = parse_job(to_toml(job), "job.toml", "/");
  settle_recipe(rerun, {1, 1});
  CHECK(Schedule(rerun, 60'000).learning_rate(177) == schedule.learning_rate(177));
}

TEST_CASE("schedules give Keras's rates") {
  for (const auto& example : nlohmann::json::parse(read_file("tests/models/fixtures/schedules.json"))) {
    Job job = job_with("train = { epochs = 6, batch = 1 }\noptimizer = { learning_rate = 0.1, schedule = " +
                       example["job"].get<std::string>() + " }");
    settle_recipe(job, {1, 1});
    CAPTURE(example["job"]);
    for (int step = 0; const double rate : example["rates"])
      CHECK(Schedule(job, 4).learning_rate(step++) == Approx(rate).margin(1e-7));
  }
}

TEST_CASE("optimizers take Keras's steps") {
  const auto fixture = nlohmann::json::parse(read_file("tests/models/fixtures/optimizers.json"));
  const auto start = fixture["start"].get<std::vector<float>>();
  for (const auto& example : fixture["examples"]) {
    const OptimizerRecipe recipe = job_with("optimizer = " + example["job"].get<std::string>()).optimizer;
    Replica replica({{2}, {Dense{3}}}, {.optimizer = recipe.rule});
    const auto put = [&](const Elements& flat, const std::vector<float>& values) {
      host_device().upload(flat.data, values.data(), 6 * sizeof(float));
      host_device().upload(flat.slice(replica.table().parameters[1].offset, 3).data, &values[6], 3 * sizeof(float));
    };
    put(replica.weights(), start);
    for (const auto& gradients : fixture["gradients"]) {
      put(replica.gradients(), gradients);
      replica.apply(static_cast<float>(recipe.learning_rate));
    }
    std::vector<float> moves;
    for (const Tensor& tensor : replica.tensors(replica.weights())) {
      for (const float value : tensor.values) moves.push_back(value - start[moves.size()]);
    }
    CAPTURE(example["job"]);
    CHECK(relative_error(moves, example["moves"].get<std::vector<float>>()) < 1e-4);
  }
}

TEST_CASE("by default each free core gets a worker, up to four, and they share the cores") {
  const auto staffed = [](const std::vector<Setting>& settings, int capacity, int free) {
    const GroupOptions options = staff(job_with("", settings), {{.capacity = {capacity}, .free = {free}}});
    return std::pair(options.workers, options.cpus);
  };
  CHECK(staffed({}, 2, 2) == std::pair(2, 1));
  CHECK(staffed({}, 32, 17) == std::pair(4, 4));
  CHECK(staffed({}, 2, 0) == std::pair(2, 1));
  CHECK(staffed({{"train.workers", "1"}}, 8, 8) == std::pair(1, 8));
  CHECK(staffed({{"train.threads", "3"}}, 8, 8) == std::pair(2, 3));
}

TEST_CASE("GPUs are used where they work, and are an error where they do not") {
  scheduler::NodeInfo node{.id = "n", .capacity = {2, 8}, .free = {2, 6}, .has_gpu_module = true};
  const auto staffed = [&](const std::string& device) {
    return staff(job_with("", {{"train.device", device}}), {node});
  };
  CHECK(staffed("auto").workers == 6);
  CHECK(staffed("auto").gpus == 1);
  CHECK(staffed("cpu").gpus == 0);

  node.has_gpu_module = false;
  CHECK(staffed("auto").gpus == 0);
  CHECK_THROWS_WITH(staffed("cuda"), Says("built without CUDA"));

  node = {.id = "n", .capacity = {2}, .free = {2}, .gpus = {.why_none = "no driver"}, .has_gpu_module = true};
  CHECK(staffed("auto").gpus == 0);
  CHECK_THROWS_WITH(staffed("cuda"), Says("on n, no driver"));

  node.gpus = {.why_none = "version mismatch", .is_faulty = true};
  CHECK_THROWS_WITH(staffed("auto"), Says("version mismatch") && Says("--device cpu"));
  CHECK(staffed("cpu").workers == 2);
}
