#include "tests/support/jobs.hpp"
#include "tests/support/tables.hpp"

TEST_CASE("Wide & Deep takes Keras's steps, with an optimizer for each side") {
  for (const Json& example : Json::parse(read_file("tests/models/fixtures/wide-deep.json"))) {
    const Optimizer deep{.kind = example["deep"] == "adagrad" ? Optimizer::Kind::adagrad : Optimizer::Kind::rmsprop,
                         .rho = 0.5};
    Replica replica(RandomRows::recipe.model(), RandomRows::options(8, deep));
    auto tensors = replica.tensors(replica.weights());
    for (Tensor& tensor : tensors) tensor.values = example["start"].at(tensor.name).get<std::vector<float>>();
    replica.load(tensors);
    for (const Json& step : example["steps"]) {
      Random random(0);
      RandomRows rows(8, random);
      step["numbers"].get_to(rows.numbers);
      step["ids"].get_to(rows.ids);
      step["labels"].get_to(rows.labels);
      Samples samples = rows.on(host_device());
      replica.touch(samples);
      replica.compute_gradients(samples, {rows.indices});
      replica.apply(std::array{0.01F, 0.05F});
      CHECK(replica.training_scores().loss == Approx(step["loss"].get<double>()).epsilon(1e-5));
    }
    for (const Tensor& tensor : replica.tensors(replica.weights())) {
      CAPTURE(example["deep"], tensor.name);
      CHECK(relative_error(tensor.values, example["end"].at(tensor.name).get<std::vector<float>>()) < 1e-4);
    }
  }
}

TEST_CASE("the touched rows' gradients add up over passes and over workers") {
  for (int seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const RandomRows rows(random.between(1, 40), random);
    Samples samples = rows.on(host_device());
    const auto gradients = [&](int batch, std::span<const uint32_t> share) {
      Replica replica(RandomRows::recipe.model(), RandomRows::options(batch, {}));
      replica.touch(samples);
      replica.compute_gradients(samples, {share, rows.indices.size()});
      return replica.row_gradients().to_vector<float>();
    };
    const size_t cut = random.between(0, static_cast<int>(rows.indices.size()));
    std::vector sum = gradients(3, std::span(rows.indices).first(cut));
    std::ranges::transform(sum, gradients(7, std::span(rows.indices).subspan(cut)), sum.begin(), std::plus());
    CHECK(relative_error(sum, gradients(40, rows.indices)) < 1e-5);
  }
}

TEST_CASE("a step exchanges and changes only the rows that it touches") {
  WideDeep recipe = RandomRows::recipe;
  recipe.features[0].rows = 100'000;
  Replica replica(recipe.model(), RandomRows::options(4, {.kind = Optimizer::Kind::adamw}));
  const auto table = [&] {
    const auto tensors = replica.tensors(replica.weights());
    return std::ranges::find(tensors, "deep_embeddings/single", &Tensor::name)->values;
  };
  Random random(1);
  for (const int32_t id : {7, 99'999}) {
    RandomRows rows(1, random);
    rows.ids = {id, -1, -1, -1, 3};
    Samples samples = rows.on(host_device());
    const Floats before = table();
    replica.touch(samples);
    replica.compute_gradients(samples, {rows.indices});
    replica.apply(0.1F);
    CHECK(replica.row_gradients().count == 3 + 1 + 1);
    std::vector<size_t> changed;
    for (size_t at = 0; const float value : table()) {
      if (value != before[at]) changed.push_back(at / 3);
      ++at;
    }
    CHECK(changed == std::vector<size_t>(3, id));
  }
}
