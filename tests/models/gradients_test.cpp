#include <hwy/targets.h>
#include <numeric>

#include "models/cpu/backend.hpp"
#include "models/maths.hpp"
#include "models/replica.hpp"
#include "tests/models/reference.hpp"
#include "tests/support/jobs.hpp"

namespace {

std::vector<float> gradients_of(Replica& replica, Samples& samples, const Batch& batch) {
  replica.compute_gradients(samples, batch);
  return replica.gradients().to_vector<float>();
}

void check_against_finite_differences(const Model& model, size_t batch, Random& random, float bias = 0) {
  Replica replica(model, {.batch = static_cast<int>(batch) + 2});
  std::vector<std::vector<double>> weights;
  for (const Tensor& tensor : shift_biases(replica, random, bias))
    weights.emplace_back(tensor.values.begin(), tensor.values.end());
  const Noise noise(model.input, 3, batch, random);
  Samples samples(model.input, noise.pixels, noise.labels);
  replica.compute_gradients(samples, {noise.indices});
  const double loss = reference_loss(model, weights, noise);
  CHECK(replica.training_scores().loss == Approx(loss).epsilon(1e-4));
  CHECK(replica.evaluate(samples, noise.indices).loss / static_cast<double>(batch) == Approx(loss).epsilon(1e-4));

  // One slope along a random direction tests all of a tensor's elements at once.
  for (size_t index = 0; const Tensor& gradient : replica.tensors(replica.gradients())) {
    constexpr double step = 1e-9;
    auto moved = weights;
    double slope = 0;
    double length = 0;
    for (size_t i = 0; i < gradient.values.size(); ++i) {
      const double direction = random.real(-1, 1);
      moved[index][i] += step * direction;
      slope += gradient.values[i] * direction;
      length += gradient.values[i] * gradient.values[i];
    }
    CAPTURE(gradient.name);
    CHECK(slope == Approx((reference_loss(model, moved, noise) - loss) / step).margin(1e-3 * std::sqrt(length) + 1e-5));
    ++index;
  }
}

void check_against_unfused(const Model& model, int batch, int plain_batch, Random& random) {
  Replica fused(model, {.batch = batch});
  Replica plain(model, {.batch = plain_batch}, host_device(), cpu::make_backend(false));
  plain.load(shift_biases(fused, random));
  const Noise noise(model.input, 3, batch, random);
  Samples samples(model.input, noise.pixels, noise.labels);
  CHECK(relative_error(gradients_of(fused, samples, {noise.indices}), gradients_of(plain, samples, {noise.indices})) <
        1e-4);
}

}  // namespace

TEST_CASE("losses and gradients match a plain reference, on every instruction set") {
  for (const int64_t target : {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
    hwy::SetSupportedTargetsForTest(0);
    if ((hwy::SupportedTargets() & target) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    for (int seed = 0; seed < 60; ++seed) {
      CAPTURE(hwy::TargetName(target), seed);
      Random random(seed);
      check_against_finite_differences(random_model(random, false), random.between(1, 4), random);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("networks with branches have the gradients that their own losses imply") {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Model model = random_network(random, Activation::tanh);
    Replica replica(model, {.batch = 6});
    const Noise noise(model.input, 3, 5, random);
    Samples samples(model.input, noise.pixels, noise.labels);
    const auto weights = shift_biases(replica, random);
    replica.compute_gradients(samples, {noise.indices});
    for (const Tensor& gradient : replica.tensors(replica.gradients().slice(0, replica.table().trained_size))) {
      const double length =
          std::sqrt(std::inner_product(gradient.values.begin(), gradient.values.end(), gradient.values.begin(), 1e-30));
      const auto loss_at = [&](double distance) {
        auto moved = weights;
        Tensor& tensor = *std::ranges::find(moved, gradient.name, &Tensor::name);
        auto values = tensor.values.to_vector();
        for (size_t i = 0; i < values.size(); ++i)
          values[i] += static_cast<float>(distance * gradient.values[i] / length);
        tensor.values = values;
        replica.load(moved);
        replica.compute_gradients(samples, {noise.indices});
        return replica.training_scores().loss;
      };
      CAPTURE(seed, gradient.name);
      CHECK((loss_at(0.002) - loss_at(-0.002)) / 0.004 == Approx(length).epsilon(0.02).margin(1e-3));
    }
  }
}

TEST_CASE("wide convolutions are right when a block of tiles spans images") {
  Random random(1);
  const Model model{
      {7, 9, 2}, {Conv2D{72, 1}, Conv2D{65, 3, Activation::relu, 1, Padding::same}, Conv2D{9, 3}, Flatten{}, Dense{3}}};
  check_against_finite_differences(model, 55, random);
}

TEST_CASE("5x5 and dilated convolutions are right, whether their channels are few or many") {
  for (int seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Conv2D tested{random.pick({6, 31, 70}),
                        seed % 2 == 0 ? 3 : 5,
                        Activation::linear,
                        1,
                        random.pick({Padding::same, Padding::valid}),
                        true,
                        random.pick<Extent>({1, 2, {3, 1}})};
    const Model model{{random.between(14, 23), random.between(14, 23), 1},
                      {Conv2D{random.pick({3, 32, 45}), 1}, tested, Flatten{}, Dense{3}}};
    check_against_finite_differences(model, 3, random);
  }
}

TEST_CASE("grouped convolutions are right") {
  for (int seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Conv2D tested{.kernel_size = random.pick<Extent>({1, 3, {2, 4}}),
                  .strides = random.pick({1, 1, 2}),
                  .padding = random.pick({Padding::same, Padding::valid}),
                  .groups = random.between(2, 5)};
    tested.filters = tested.groups * random.pick({1, 3, 4, 18});
    const Model model{{7, 8, 2}, {Conv2D{tested.groups * random.pick({1, 2, 7, 16}), 1}, tested, Flatten{}, Dense{3}}};
    check_against_finite_differences(model, 3, random);
  }
}

TEST_CASE("dense layers are right when their rows lie whole KiB apart") {
  Random random(1);
  const Model model{{5, 6, 5}, {Flatten{}, Dense{256, Activation::relu}, Dense{512, Activation::relu}, Dense{3}}};
  check_against_finite_differences(model, 140, random);
}

TEST_CASE("large kernels over small images are right, over several blocks of samples") {
  Random random(1);
  const Model model{{4, 3, 2},
                    {Conv2D{90, 1}, Conv2D{70, 2, Activation::relu, 1, Padding::same}, Conv2D{360, 1},
                     Conv2D{50, 1, Activation::linear, 2}, Flatten{}, Dense{3}}};
  check_against_finite_differences(model, 50, random);
}

TEST_CASE("sparse dense layers and capped ReLUs keep the gradients, over several panels") {
  Random random(2);
  for (const double rate : {0.1, 0.8}) {
    const Model model{{6, 6, 1},
                      {Conv2D{19, 3}, ReLU{.max_value = 0.3}, Dropout{rate}, Flatten{}, Dense{133, Activation::relu},
                       Dropout{rate}, Dense{35}, Dropout{rate}, Dense{40}, Dense{3}}};
    check_against_unfused(model, 300, 20, random);
  }
}

TEST_CASE("dense layers are right when most of their inputs and gradients are zero") {
  Random random(1);
  const Model model{{9, 9, 1}, {Flatten{}, Dense{150, Activation::relu}, Dense{70, Activation::relu}, Dense{3}}};
  check_against_finite_differences(model, 40, random, -0.1F);
  check_against_finite_differences(model, 40, random, -0.4F);
}

TEST_CASE("a pooled convolution is right over several blocks of a large image") {
  Random random(1);
  const Model model{
      {50, 47, 2},
      {Conv2D{25, 3, Activation::relu}, Conv2D{40, 3, Activation::relu}, MaxPooling2D{}, Flatten{}, Dense{3}}};
  check_against_finite_differences(model, 2, random);
}

TEST_CASE("rewrites keep the gradients, with dropout too") {
  for (int seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Model model = seed % 2 == 0 ? random_model(random, true) : random_network(random, Activation::relu);
    check_against_unfused(model, 5, 5, random);
  }
}

TEST_CASE("a batch gives the same gradients however it is cut between workers and passes") {
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Model model = seed % 2 == 0 ? random_model(random, true) : random_network(random, Activation::relu, false);
    Replica whole(model, {.batch = 12});
    Replica part(model, {.batch = random.between(1, 8)});
    part.load(shift_biases(whole, random));
    const Noise noise(model.input, 3, 12, random);
    Samples samples(model.input, noise.pixels, noise.labels);
    const std::span all = noise.indices;
    const size_t cut = seed == 0 ? 0 : random.between(1, 11);

    auto sum = gradients_of(part, samples, {all.first(cut), 12, 100});
    std::ranges::transform(sum, gradients_of(part, samples, {all.subspan(cut), 12, 100 + cut}), sum.begin(),
                           std::plus());
    CHECK(relative_error(sum, gradients_of(whole, samples, {all, 12, 100})) < 1e-4);
  }
}

TEST_CASE("dropout drops its rate, keeps the mean, and follows the sample's position") {
  // With all pixels 1 and a kernel of zeros, the kernel's gradient shows the mask.
  constexpr int size = 20'001;
  Replica replica({{size}, {Dropout{0.25F}, Dense{2, Activation::softmax, false}}},
                  {.batch = 1, .preprocess = Preprocess::none()});
  replica.load({{"dense/kernel", {size, 2}, std::vector<float>(size_t{2} * size)}});
  const std::vector<uint8_t> pixels(size, 1);
  const std::vector<int32_t> labels{0};
  const std::vector<uint32_t> first{0};
  Samples samples({size}, pixels, labels);
  const auto mask_at = [&](uint64_t position) {
    replica.compute_gradients(samples, {first, 1, position});
    return replica.tensors(replica.gradients())[0].values;
  };
  const auto mask = mask_at(7);
  const auto kept = std::ranges::count_if(mask, [](float value) { return value == Approx(0.5 / 0.75); });
  CHECK(static_cast<double>(kept) / size == Approx(0.75).margin(0.01));
  CHECK(std::ranges::count(mask, 0.0F) == 2 * (size - kept));
  CHECK((mask_at(7) == mask));
  CHECK((mask_at(8) != mask));
}

TEST_CASE("a gradient that is not finite changes no weight, and its step is remembered") {
  Replica replica({{4}, {Dense{3}}});
  const auto before = replica.weights().to_vector<float>();
  const float bad = GENERATE(NAN, INFINITY);
  host_device().upload(replica.gradients().data, std::array{1.0F, bad}.data(), 2 * sizeof(float));
  replica.apply(0.1F);
  CHECK(replica.weights().to_vector<float>() == before);
  CHECK(replica.update_state().diverged_at == 1);
}

TEST_CASE("a scaled loss trains the same, skips an overflow, and gives up on one that never ends") {
  Random random(1);
  const Model model{{4}, {Dense{3}}};
  const Noise noise(model.input, 3, 5, random);
  Samples samples(model.input, noise.pixels, noise.labels);
  Replica plain(model);
  Replica scaled(model, {.arithmetic = {ElementType::float16}});
  const auto step = [&](Replica& replica, bool overflows) {
    replica.compute_gradients(samples, {noise.indices});
    if (overflows) host_device().upload(replica.gradients().data, std::array{INFINITY}.data(), sizeof(float));
    replica.apply(0.01F);
  };

  step(scaled, true);
  CHECK(scaled.update_state().loss_scale == 0x1p14F);
  CHECK(scaled.update_state().updates == 0);
  for (int count = 0; count < 1999; ++count) {
    step(plain, false);
    step(scaled, false);
  }
  CHECK(scaled.weights().to_vector<float>() == plain.weights().to_vector<float>());
  CHECK(scaled.update_state().loss_scale == 0x1p14F);
  step(scaled, false);
  CHECK(scaled.update_state().loss_scale == 0x1p15F);

  for (int count = 0; count < 39; ++count) step(scaled, true);
  CHECK(scaled.update_state().diverged_at == 0);
  step(scaled, true);
  CHECK(scaled.update_state().diverged_at == 2041);
}

TEST_CASE("a step whose reduction was aborted is not applied or counted") {
  UpdateState state;
  state.saw_non_finite = 1;
  maths::begin_update(state, true);
  CHECK_FALSE(state.applies);
  maths::begin_update(state, false);
  CHECK(state.applies);
  CHECK(state.steps == 1);
}
