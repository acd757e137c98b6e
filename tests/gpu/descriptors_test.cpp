// The real cuDNN checks descriptors without a driver.

#include "tests/support/test.hpp"

#ifdef RAYLITE_HAS_CUDA
#include "models/build.hpp"
#include "models/cuda/descriptors.hpp"

TEST_CASE("cuDNN agrees with Keras on every convolution's output") {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Shape input{random.between(9, 20), random.between(9, 20), 2 * random.between(1, 4)};
    const Conv2D layer{2 * random.between(1, 4),
                       {random.between(1, 5), random.between(1, 5)},
                       Activation::linear,
                       {random.between(1, 4), random.between(1, 4)},
                       random.pick({Padding::valid, Padding::same}),
                       true,
                       random.between(1, 2),
                       random.between(1, 2)};
    const auto op = std::get<ops::Convolve>(graph::build({input, {layer, Flatten{}}}).forward.ops[1]);
    const cuda::ConvolutionDescriptors described(
        op.window, op.filters, op.groups, 7,
        random.pick({ElementType::float32, ElementType::float16, ElementType::bfloat16}));
    std::array<int, 4> shape{};
    cuda::check(
        cudnnGetConvolution2dForwardOutputDim(described.convolution.get(), described.input.get(),
                                              described.filter.get(), &shape[0], &shape[1], &shape[2], &shape[3]),
        "find a shape");
    CAPTURE(trial);
    CHECK(shape == std::array{7, layer.filters, op.window.output.height, op.window.output.width});
    CHECK((described.canvas.height - input[0] <= 1 && described.canvas.width - input[1] <= 1));
  }
}
#else
TEST_CASE("cuDNN agrees with Keras on every convolution's output") { SKIP_UNLESS(false, "this build has no CUDA"); }
#endif
