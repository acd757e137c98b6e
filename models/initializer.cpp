#include "models/initializer.hpp"

#include <algorithm>
#include <numbers>

#include "models/maths.hpp"

namespace raylite {
namespace {

/// Dropout layers take the streams below this one.
constexpr uint32_t initializer_stream = 1U << 31;
/// Of a unit normal distribution that is cut off at 2.
constexpr double truncated_deviation = 0.87962566103423978;

double fan_of(const Shape& shape, Initializer::Fan fan) {
  const auto count = static_cast<double>(element_count(shape));
  const double in = shape.size() < 2 ? count : count / shape.back();
  const double out = shape.size() < 2 ? count : count / shape[shape.size() - 2];
  return std::array{in, out, (in + out) / 2}.at(static_cast<size_t>(fan));
}

}  // namespace

void Initializer::fill(std::span<float> values, const Shape& shape, uint64_t seed, uint64_t item) const {
  if (distribution == Distribution::constant) {
    std::ranges::fill(values, static_cast<float>(mean));
    return;
  }
  const double per_deviation =
      std::array{std::numbers::sqrt3, 1 / truncated_deviation, 1.0}.at(static_cast<size_t>(distribution));
  const auto spread =
      static_cast<float>(fan == Fan::none ? scale : per_deviation * std::sqrt(scale / fan_of(shape, fan)));

  threefry4x32_ctr_t bits{};
  uint64_t draws = 0;
  const auto uniform = [&] {
    if (draws % 4 == 0) bits = maths::random_bits(seed, initializer_stream, item, static_cast<uint32_t>(draws / 4));
    return static_cast<float>(static_cast<int32_t>(bits[draws++ % 4])) * 0x1p-31F;
  };
  const auto normal = [&] {  // Marsaglia's polar method.
    for (;;) {
      const float x = uniform();
      const float y = uniform();
      const float square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const float value = x * std::sqrt(-2 * std::log(square) / square);
      if (distribution == Distribution::normal || std::abs(value) <= 2) return value;
    }
  };
  for (float& value : values)
    value = static_cast<float>(mean) + spread * (distribution == Distribution::uniform ? uniform() : normal());
}

}  // namespace raylite
