#include "models/formats/keras.hpp"

#include <numeric>

#include "models/formats/safetensors.hpp"
#include "models/replica.hpp"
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
  for (uint64_t salt = 0; auto& [name, shape, values] : tensors) {
    const size_t fan_in = shape.size() > 1 ? values.size() / shape.back() : 400;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = (noise(i, salt) - 0.5F) * static_cast<float>(4 / std::sqrt(fan_in));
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

TEST_CASE("the first gradients and ten Adam steps' losses match Keras's") {
  const auto [name, batch, classes] =
      GENERATE(table<std::string, size_t, float>({{"mnist_cnn", 128, 10}, {"odd_shapes", 16, 5}}));
  const std::string stem = "tests/models/fixtures/" + name;
  const Model model = model_from_keras(read_file(stem + ".json"));
  std::map<std::string, std::vector<float>> expected;
  for (Tensor& tensor : from_safetensors(read_file(stem + ".safetensors"))) expected[tensor.name] = tensor.values;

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
    for (const Tensor& gradient : step == 0 ? replica.tensors(replica.gradients()) : std::vector<Tensor>()) {
      std::vector<float> kept;
      const size_t count = gradient.values.size();
      for (size_t i = 0; i<count; i += count> largest_whole ? stride : 1) kept.push_back(gradient.values[i]);
      CAPTURE(gradient.name);
      CHECK(relative_error(kept, expected.at(gradient.name)) < 1e-3);
    }
    replica.apply(0.001F);
  }
}

TEST_CASE("the built-in network has Horovod's 1,199,882 parameters") {
  CHECK(graph::build(model_from_keras(builtin_files().at("mnist-cnn.json"))).table.count() == 1'199'882);
}

TEST_CASE("what a Keras file asks for and raylite lacks is refused by name") {
  const auto [layer, complaint] = GENERATE(table<std::string, std::string>({
      {R"({"class_name": "LSTM", "config": {"name": "memory"}})", "layer 'memory': LSTM"},
      {R"({"class_name": "Conv2D", "config": {"filters": 2, "kernel_size": 3, "groups": 2}})", "groups = 2"},
      {R"({"class_name": "Dense", "config": {"units": 2, "activation": "gelu"}})", "gelu"},
      {R"({"class_name": "Dense", "config": {"units": 2, "trainable": false}})", "trainable"},
      {R"({"class_name": "Dense", "config": {"units": 2}})", "put a Flatten before it"},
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
