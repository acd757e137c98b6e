#include "models/formats/keras.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "models/formats/model_files.hpp"
#include "models/formats/safetensors.hpp"
#include "models/replica.hpp"
#include "models/resnet.hpp"
#include "tests/models/reference.hpp"
#include "tests/support/jobs.hpp"
#include "trainer/builtin/files.hpp"

namespace {

// These follow fixtures/make_keras_fixtures.py.
constexpr size_t steps = 10;
constexpr size_t largest_whole = 20'000;
constexpr size_t stride = 97;

float noise(uint64_t index, uint64_t salt) {
  uint64_t mixed = (index + (salt << 32)) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 31)) * 0xBF58476D1CE4E5B9;
  return static_cast<float>(mixed >> 40) * 0x1p-24F;
}

void load_noise(Replica& replica) {
  auto tensors = replica.tensors(replica.weights());
  for (uint64_t salt = 0; auto& [name, shape, old] : tensors) {
    std::vector<float> values(old.size());
    const size_t fan_in = shape.size() > 1 ? values.size() / shape.back() : 400;
    const float middle = name.ends_with("gamma") || name.ends_with("variance") ? 1 : 0;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = middle + (noise(i, salt) - 0.5F) * static_cast<float>(4 / std::sqrt(fan_in));
    old = values;
    ++salt;
  }
  replica.load(tensors);
}

std::string sequential(std::string_view layers) {
  return fmt::format(R"({{"class_name": "Sequential", "config": {{"layers": [
    {{"class_name": "InputLayer", "config": {{"batch_shape": [null, 8, 8, 1]}}}}, {}]}}}})",
                     layers);
}

}  // namespace

TEST_CASE("the first gradients, ten Adam steps' losses, and the outputs after them match Keras's") {
  const auto [name, batch, classes] = GENERATE(table<std::string, size_t, float>({{"mnist_cnn", 128, 10},
                                                                                  {"odd_shapes", 16, 5},
                                                                                  {"convolutions", 8, 4},
                                                                                  {"poolings", 8, 4},
                                                                                  {"normalizations", 8, 4},
                                                                                  {"activations", 8, 2}}));
  const std::string stem = "tests/models/fixtures/" + name;
  const Model model = model_from_keras(read_file(stem + ".json"));
  std::map<std::string, std::vector<float>> expected;
  for (Tensor& tensor : from_safetensors(read_file(stem + ".safetensors")))
    expected[tensor.name] = tensor.values.to_vector();

  std::vector<uint8_t> pixels(steps * batch * element_count(model.input));
  std::vector<int32_t> labels(steps * batch);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(noise(i, 100) * 256);
  for (size_t i = 0; i < labels.size(); ++i) labels[i] = static_cast<int32_t>(noise(i, 101) * classes);
  Samples samples(model.input, pixels, labels);
  Replica replica(model, {.batch = static_cast<int>(batch)});
  load_noise(replica);

  for (size_t step = 0; step < steps; ++step) {
    std::vector<uint32_t> indices(batch);
    std::iota(indices.begin(), indices.end(), step * batch);
    replica.compute_gradients(samples, {indices});
    CHECK(replica.training_scores().loss == Approx(expected["losses"].at(step)).epsilon(1e-3));
    for (const Tensor& gradient : step == 0
                                      ? replica.tensors(replica.gradients().slice(0, replica.table().trained_size))
                                      : std::vector<Tensor>()) {
      std::vector<float> kept;
      const size_t count = gradient.values.size();
      for (size_t i = 0; i<count; i += count> largest_whole ? stride : 1) kept.push_back(gradient.values[i]);
      CAPTURE(gradient.name);
      CHECK(relative_error(kept, expected.at(gradient.name)) < 1e-3);
    }
    replica.apply(0.001F);
  }
  const std::vector<uint32_t> first{0, 1, 2};
  CHECK(relative_error(replica.logits(samples, first), expected.at("logits")) < (name == "mnist_cnn" ? 0.02 : 2e-3));
}

TEST_CASE("initializers spread their values as Keras's do") {
  const auto expected = nlohmann::json::parse(read_file("tests/models/fixtures/initializers.json"));
  for (const auto& example : expected) {
    const nlohmann::json layer{
        {"class_name", "Conv2D"},
        {"config", {{"filters", 500}, {"kernel_size", 8}, {"kernel_initializer", example["initializer"]}}}};
    const Replica replica(model_from_keras(
        to_keras(model_from_keras(sequential(layer.dump() + R"(, {"class_name": "Flatten", "config": {}})")))));
    auto values = replica.tensors(replica.weights())[0].values.to_vector();
    std::ranges::sort(values);
    const std::vector quantiles{values[32], values[8000], values[16000], values[31968]};
    CAPTURE(example.dump());
    CHECK(relative_error(quantiles, example["quantiles"].get<std::vector<float>>()) < 0.04);
  }
}

TEST_CASE("a nested model reads the same from every kind of Keras file, and from raylite's own") {
  const TemporaryFolder folder;
  const auto expected = from_safetensors(read_file("tests/models/fixtures/nested.safetensors"));
  const std::vector labels{0, 0};
  Samples samples({6, 6, 3}, expected[0].values, labels);
  const auto [model_name, weights_name] =
      GENERATE(table<std::string, std::string>({{"nested.keras", ""},
                                                {"nested.h5", ""},
                                                {"nested.json", "nested.weights.h5"},
                                                {"nested.json", "nested.keras"},
                                                {"nested_2.h5", ""},
                                                {"nested.json", "nested_2_weights.h5"}}));
  CAPTURE(model_name, weights_name);
  ModelFile file = read_model_file("tests/models/fixtures/" + model_name);
  if (!weights_name.empty()) file.weights = read_weights_file("tests/models/fixtures/" + weights_name, file.keras);
  write_keras_file(folder / "own.keras", file.keras.model, file.weights, {});
  for (const ModelFile& each : {file, read_model_file(folder / "own.keras")}) {
    Replica replica(each.keras.model, {.preprocess = Preprocess::none()});
    replica.load(each.weights);
    CHECK(relative_error(replica.logits(samples, std::array{0U, 1U}), expected[1].values) < 1e-5);
    CHECK(replica.table().count(graph::Role::frozen) == 112);
  }
}

TEST_CASE("a Keras file that is cut short or holds no model is named") {
  const TemporaryFolder folder;
  for (const std::string name : {"nested.keras", "nested.h5"}) {
    const std::string whole = read_file("tests/models/fixtures/" + name);
    CHECK_THROWS_WITH(read_model_file(folder.write(name, whole.substr(0, whole.size() / 2))),
                      Says(name + ": it") && Says("cut short"));
  }
  CHECK_THROWS_WITH(read_model_file("tests/models/fixtures/nested.weights.h5"), Says("give it as model.weights"));
}

TEST_CASE("any network is the same after a trip through Keras's JSON") {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const Model model = random_network(random, Activation::gelu);
    CHECK(first_difference(model, model_from_keras(to_keras(model))) == std::nullopt);
  }
}

TEST_CASE("the built-in networks have their published sizes") {
  CHECK(graph::build(resnet20()).table.count(graph::Role::trained) == 272'474);
  CHECK(graph::build(model_from_keras(builtin_files().at("mnist-cnn.json"))).table.count() == 1'199'882);
}

TEST_CASE("what a Keras file asks for and raylite lacks is refused by name") {
  const auto [layer, complaint] = GENERATE(table<std::string, std::string>({
      {R"({"class_name": "LSTM", "config": {"name": "memory"}})", "layer 'memory': LSTM"},
      {R"({"class_name": "Conv2D", "config": {"filters": 2, "kernel_size": 3, "groups": 2}})", "2 groups must divide"},
      {R"({"class_name": "Conv2D", "config": {"data_format": "channels_first"}})", "channels_first"},
      {R"({"class_name": "Conv2D", "config": {"filters": 2.5}})", "filters = 2.5"},
      {R"({"class_name": "Dense", "config": {"units": 2, "activation": "sparsemax"}})", "sparsemax"},
      {R"({"class_name": "Dense", "config": {"units": 2, "kernel_initializer": "orthogonal"}})", "orthogonal"},
      {R"({"class_name": "Dense", "config": {"units": 2, "kernel_constraint": "max_norm"}})", "kernel_constraint"},
      {R"({"class_name": "Dense", "config": {"units": 2, "activity_regularizer": "l2"}})", "activity_regularizer"},
      {R"({"class_name": "BatchNormalization", "config": {"axis": 1}})", "axis = 1"},
      {R"({"class_name": "Dense", "config": {"units": 2}})", "not the shape 8×8×2"},
      {R"({"class_name": "Conv2D", "config": {"filters": 2, "kernel_size": 9}})", "larger than its input of 8×8×1"},
      {R"({"class_name": "Conv2D", "config": {"filters": 2000000000, "kernel_size": 3}})", "over the limit"},
  }));
  CHECK_THROWS_WITH(graph::build(model_from_keras(sequential(layer))), Says(complaint));
  CHECK_THROWS_WITH(model_from_keras("{]"), Says("not a Keras model"));
}

TEST_CASE("weights survive safetensors, and ones that do not fit are named") {
  Replica replica({{4}, {Dense{3}}}, {.seed = 1});
  const auto tensors = replica.tensors(replica.weights());
  const std::string bytes = to_safetensors(tensors);
  Replica other({{4}, {Dense{3}}}, {.seed = 2});
  other.load(from_safetensors(bytes));
  CHECK(other.weights().to_vector<float>() == replica.weights().to_vector<float>());

  for (size_t length = 0; length < bytes.size(); ++length)
    CHECK_THROWS_AS(from_safetensors(bytes.substr(0, length)), Error);
  CHECK_THROWS_WITH(other.load({tensors[0]}), Says("dense/bias is missing"));
  CHECK_THROWS_WITH(other.load({tensors[0], tensors[1], {"extra"}}), Says("no tensor extra"));
  CHECK_THROWS_WITH(Replica({{5}, {Dense{3}}}).load(tensors), Says("is 4×3, but the model needs 5×3"));
}
