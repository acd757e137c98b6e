#include "trainer/data/augment.hpp"

#include <Random123/philox.h>

#include <cmath>
#include <numbers>

namespace raylite::data {

Warp Augment::draw(const ImageFormat& format, uint64_t seed, uint64_t position) const {
  const auto bits = philox4x64({{position}}, {{seed}});
  const auto either_way = [&](int word) { return static_cast<double>(static_cast<int64_t>(bits.v[word])) * 0x1p-63; };
  const auto mirror = [&](Flip axis, int word) {
    return (flip == axis || flip == Flip::both) && bits.v[word] % 2 == 1 ? -1 : 1;
  };
  const int across = mirror(Flip::horizontal, 0);
  const int down = mirror(Flip::vertical, 1);
  const double angle = either_way(2) * rotate * std::numbers::pi / 180;
  const double scale = 1 + either_way(3) * zoom;
  const double cosine = scale * std::cos(angle);
  const double sine = scale * std::sin(angle);
  const double aspect = static_cast<double>(format.width) / format.height;
  return {across * cosine,      -across * sine / aspect, either_way(0) * shift,
          down * sine * aspect, down * cosine,           either_way(1) * shift};
}

}  // namespace raylite::data
