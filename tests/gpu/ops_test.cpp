#include "models/cuda/backend.hpp"
#include "models/formats/keras.hpp"
#include "models/replica.hpp"
#include "tests/gpu/gpu.hpp"
#include "tests/models/reference.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/tables.hpp"
#include "trainer/builtin/files.hpp"

namespace {

constexpr graph::Arithmetic exact{ElementType::float32, false};

/// A replica with its samples.
struct Trainee {
  Trainee(const Model& model, const Noise& noise, const ReplicaOptions& options, Device& device)
      : replica(model, options, device), samples(model.input, noise.pixels, noise.labels, device) {}

  /// Without the loss scale.
  std::vector<Tensor> gradients(const Batch& batch) {
    replica.compute_gradients(samples, batch);
    auto tensors = replica.tensors(replica.gradients());
    const float scale = replica.update_state().loss_scale;
    for (Tensor& tensor : tensors) {
      auto values = tensor.values.to_vector();
      for (float& value : values) value /= scale;
      tensor.values = values;
    }
    return tensors;
  }

  Replica replica;
  Samples samples;
};

void check_against_cpu(const Model& model, size_t size, graph::Arithmetic arithmetic, double tolerance,
                       Random& random) {
  const Noise noise(model.input, 3, size, random);
  Trainee cpu(model, noise, {.batch = static_cast<int>(size)}, host_device());
  // Sometimes with dead rows, and sometimes in several passes.
  Trainee gpu(model, noise, {.batch = static_cast<int>(size) + random.pick({0, 3, -2}), .arithmetic = arithmetic},
              gpu_device());
  gpu.replica.load(shift_biases(cpu.replica, random));
  for (const uint64_t position : {0, 100, 200}) {  // Launched afresh, recorded, and replayed.
    const Batch batch{.indices = noise.indices, .global_size = 16 * size, .position = position};
    const auto expected = cpu.gradients(batch);
    for (size_t index = 0; const Tensor& actual : gpu.gradients(batch)) {
      CAPTURE(actual.name);
      CHECK(relative_error(actual.values, expected[index++].values) < tolerance);
    }
    CHECK(gpu.replica.training_scores().loss == Approx(cpu.replica.training_scores().loss).epsilon(tolerance));
  }
  CHECK(gpu.replica.evaluate(gpu.samples, noise.indices).loss ==
        Approx(cpu.replica.evaluate(cpu.samples, noise.indices).loss).epsilon(tolerance));
}

const Model small{
    {12, 12, 3},
    {Conv2D{8, 3, Activation::relu}, MaxPooling2D{}, Dropout{0.2F}, Flatten{}, Dense{16, Activation::relu}, Dense{3}}};

std::vector<float> train_small(Replica& replica, Samples& samples, const Noise& noise) {
  for (uint64_t step = 0; step < 6; ++step) {
    replica.compute_gradients(samples,
                              {.indices = std::span(noise.indices).subspan(step, 8 - step), .position = 8 * step});
    replica.apply(0.001F * static_cast<float>(step + 1));
  }
  return replica.weights().to_vector<float>();
}

}  // namespace

TEST_CASE("ops match the CPU's values", "[gpu]") {
  NEEDS_GPU();
  for (int seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    const Variable no_epilogue("SIMULATED_NO_EPILOGUE", seed % 3 == 0 ? "1" : "0");
    Random random(seed);
    check_against_cpu(random_model(random, true), 6, exact, 2e-3, random);
  }
}

TEST_CASE("networks with branches and batch norm train as on the CPU, with every optimizer", "[gpu]") {
  NEEDS_GPU();
  for (int seed = 0; seed < 28; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Model model =
        random_network(random, seed % 2 == 0 ? Activation::relu : Activation{static_cast<uint8_t>(3 + seed / 2 % 13)});
    Optimizer optimizer{.kind = Optimizer::Kind{static_cast<uint8_t>(seed % 7)}, .momentum = 0.5, .epsilon = 0.01};
    if (seed >= 14) (seed >= 21 ? optimizer.clipnorm : optimizer.global_clipnorm) = 0.1;
    ReplicaOptions options{.batch = 8, .optimizer = optimizer, .preprocess = Preprocess::torch(), .arithmetic = exact};
    if (seed % 3 == 0) options.loss = Loss::binary_crossentropy;
    const Noise noise(model.input, 3, 6, random);
    Trainee cpu(model, noise, options, host_device());
    Trainee gpu(model, noise, options, gpu_device());
    gpu.replica.load(shift_biases(cpu.replica, random));
    for (Trainee* trainee : {&cpu, &gpu, &cpu, &gpu, &cpu, &gpu}) {
      trainee->replica.compute_gradients(trainee->samples, {noise.indices});
      trainee->replica.apply(0.002F);
    }
    for (const auto part : {&Replica::gradients, &Replica::weights})
      CHECK(relative_error((gpu.replica.*part)().to_vector<float>(), (cpu.replica.*part)().to_vector<float>()) < 2e-3);
    CHECK(relative_error(gpu.replica.logits(gpu.samples, noise.indices),
                         cpu.replica.logits(cpu.samples, noise.indices)) < 2e-3);
  }
}

TEST_CASE("networks with batch norm match the CPU's gradients in 16 bits", "[gpu]") {
  NEEDS_GPU();
  for (int seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Model model = random_network(random, Activation::tanh);
    const Noise noise(model.input, 3, 6, random);
    Trainee cpu(model, noise, {.batch = 6}, host_device());
    Trainee gpu(model, noise, {.batch = 9, .arithmetic = {ElementType::bfloat16}}, gpu_device());
    for (Trainee* trainee : {&cpu, &gpu}) trainee->replica.compute_gradients(trainee->samples, {noise.indices});
    CHECK(relative_error(gpu.replica.gradients().to_vector<float>(), cpu.replica.gradients().to_vector<float>()) <
          0.05);
  }
}

TEST_CASE("the MNIST network matches the CPU's values in every precision", "[gpu]") {
  NEEDS_GPU();
  // Rounding flips some ReLUs and maxima, so the error is far above one rounding's.
  const auto [precision, tf32, tolerance] =
      GENERATE(table<ElementType, bool, double>({{ElementType::float32, false, 2e-3},
                                                 {ElementType::float32, true, 0.06},
                                                 {ElementType::float16, false, 0.06},
                                                 {ElementType::bfloat16, false, 0.18}}));
  CAPTURE(name_of(precision), tf32);
  Random random(1);
  check_against_cpu(model_from_keras(builtin_files().at("mnist-cnn.json")), gpu_is_simulated() ? 8 : 128,
                    {precision, tf32}, tolerance, random);
}

TEST_CASE("odd shapes match the CPU's values in 16 bits", "[gpu]") {
  NEEDS_GPU();
  // With no ReLU or pool, nothing flips, and rounding is all the error.
  const Model model{
      {11, 14, 3},
      {Conv2D{5, {4, 3}, Activation::linear, {1, 2}, Padding::same}, Conv2D{9, 2}, Flatten{}, Dense{7}, Dense{3}}};
  Random random(1);
  check_against_cpu(model, 6, {ElementType::float16}, 0.01, random);
  check_against_cpu(model, 6, {ElementType::bfloat16}, 0.05, random);
}

TEST_CASE("graph replay trains as fresh launches and the CPU do", "[gpu]") {
  NEEDS_GPU();
  Random random(1);
  const Noise noise(small.input, 3, 8, random);
  const ReplicaOptions options{.batch = 8, .arithmetic = exact};
  Trainee cpu(small, noise, options, host_device());
  Trainee replayed(small, noise, options, gpu_device());
  using cuda::raylite_cuda_backend;
  Replica eager(
      small, options, gpu_device(),
      std::unique_ptr<graph::Backend>(RAYLITE_GPU_FUNCTION(raylite_cuda_backend)(gpu_device(), exact, false)));

  const auto weights = train_small(replayed.replica, replayed.samples, noise);
  CHECK(relative_error(weights, train_small(eager, replayed.samples, noise)) < 1e-3);
  CHECK(relative_error(weights, train_small(cpu.replica, cpu.samples, noise)) < 1e-3);
}

TEST_CASE("data that does not fit the GPU is prefetched, and trains the same", "[gpu]") {
  NEEDS_GPU();
  Random random(1);
  const Noise noise(small.input, 3, 8, random);
  Trainee resident(small, noise, {.batch = 8, .arithmetic = exact}, gpu_device());
  Replica replica(small, {.batch = 8, .arithmetic = exact}, gpu_device());
  Samples streamed(small.input, noise.pixels, noise.labels, gpu_device(), 0);
  CHECK(relative_error(train_small(replica, streamed, noise), train_small(resident.replica, resident.samples, noise)) <
        1e-4);
}

TEST_CASE("large gradients are handed over in buckets, last layer first", "[gpu]") {
  NEEDS_GPU();
  const Model model{{30}, {Dense{1100}, Dense{1100}, Dense{3}}};
  Random random(1);
  const Noise noise(model.input, 3, 2, random);
  Trainee gpu(model, noise, {.batch = 2, .arithmetic = exact}, gpu_device());
  std::vector<std::vector<float>> buckets;
  gpu.replica.compute_gradients(gpu.samples, {noise.indices},
                                [&](Elements ready) { buckets.push_back(ready.to_vector<float>()); });
  REQUIRE(buckets.size() == 2);
  buckets[1].insert(buckets[1].end(), buckets[0].begin(), buckets[0].end());
  CHECK((buckets[1] == gpu.replica.gradients().to_vector<float>()));
}

TEST_CASE("running out of memory says how much is needed and what to lower", "[gpu]") {
  NEEDS_GPU();
  CHECK_THROWS_WITH(gpu_device().allocate(9'000'000'000'000, Device::Use::local),
                    Says("9,000,000 MB") && Says("lower train.batch"));
  CHECK(gpu_device().allocate(100, Device::Use::local));
}

TEST_CASE("embeddings train as on the CPU", "[gpu]") {
  NEEDS_GPU();
  for (const auto& [precision, tolerance] : {std::pair{ElementType::float32, 1e-4}, {ElementType::float16, 0.03}}) {
    ReplicaOptions options = RandomRows::options(7, {.kind = Optimizer::Kind::adagrad});
    Replica cpu(RandomRows::recipe.model(), options);
    options.arithmetic = {precision, false};
    Replica gpu(RandomRows::recipe.model(), options, gpu_device());
    Random random(1);
    for (const size_t count : {7, 3, 20, 6, 7}) {
      const RandomRows rows(count, random);
      for (Replica* replica : {&cpu, &gpu}) {
        Samples samples = rows.on(*replica->weights().device);
        replica->touch(samples);
        replica->compute_gradients(samples, {rows.indices});
        replica->apply(0.1F);
      }
    }
    CHECK(relative_error(gpu.weights().to_vector<float>(), cpu.weights().to_vector<float>()) < tolerance);
    for (Replica* replica : {&cpu, &gpu}) {
      const Elements values = replica->row_gradients();
      values.device->upload(values.data, std::vector(values.count, 5.0F).data(), values.bytes());
      replica->place_rows();
    }
    CHECK(relative_error(gpu.weights().to_vector<float>(), cpu.weights().to_vector<float>()) < tolerance);
  }
}
