#include "trainer/data/image.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/error.hpp"

namespace raylite::data {
namespace {

template <class Number>
Number rounded(float value) {
  return static_cast<Number>(std::is_integral_v<Number> ? value + 0.5F : value);
}  // NOLINT(bugprone-incorrect-roundings): it is never negative.

/// The two pixels on either side of a place along one axis.
struct Neighbours {
  int first, second;
  float share_of_second;

  static Neighbours of(float place, int length) {
    const float below = std::floor(place);
    const auto first = static_cast<int>(below);
    if (first >= 0 && first + 1 < length) return {first, first + 1, place - below};
    const auto mirrored = [&](int index) {
      index = (index < 0 ? -1 - index : index) % (2 * length);
      return index < length ? index : 2 * length - 1 - index;
    };
    return {mirrored(first), mirrored(first + 1), place - below};
  }
};

float between(float first, float second, float share) { return first + (second - first) * share; }

/// In pixels of the input, for the output's first pixel, and how that changes with each one across and down.
struct Axis {
  float start, per_column, per_row;

  Axis(double across, double down, double shift, int length, const ImageFormat& to)
      : start(static_cast<float>(
            (across * (0.5 / to.width - 0.5) + down * (0.5 / to.height - 0.5) + shift + 0.5) * length - 0.5)),
        per_column(static_cast<float>(across * length / to.width)),
        per_row(static_cast<float>(down * length / to.height)) {}

  float at(int row, int column) const {
    return start + per_row * static_cast<float>(row) + per_column * static_cast<float>(column);
  }
};

/// Without a rotation, two whole rows are blended first, which vectorizes. `Channels` is 0 if it is not known here.
template <int Channels, class Number>
RAYLITE_FOR_EACH_CPU void resample_as(const Number* input, const ImageFormat from, const Warp& warp,
                                      Number* __restrict output, const ImageFormat to) {
  const int channels = Channels > 0 ? Channels : from.channels;
  const size_t pitch = static_cast<size_t>(from.width) * channels;
  const Axis xs(warp.xx, warp.xy, warp.x, from.width, to);
  const Axis ys(warp.yx, warp.yy, warp.y, from.height, to);
  std::vector<Neighbours> columns(to.width);
  for (int column = 0; column < to.width; ++column) columns[column] = Neighbours::of(xs.at(0, column), from.width);
  std::vector<float> line(pitch);

  for (int row = 0; row < to.height; ++row) {
    if (warp.xy == 0 && warp.yx == 0) {
      const Neighbours y = Neighbours::of(ys.at(row, 0), from.height);
      for (size_t i = 0; i < pitch; ++i)
        line[i] = between(input[y.first * pitch + i], input[y.second * pitch + i], y.share_of_second);
      for (const Neighbours x : columns) {
        for (int c = 0; c < channels; ++c)
          *output++ =
              rounded<Number>(between(line[x.first * channels + c], line[x.second * channels + c], x.share_of_second));
      }
      continue;
    }
    for (int column = 0; column < to.width; ++column) {
      const Neighbours x = Neighbours::of(xs.at(row, column), from.width);
      const Neighbours y = Neighbours::of(ys.at(row, column), from.height);
      for (int c = 0; c < channels; ++c) {
        const auto along = [&](const Number* pixels) {
          return between(pixels[x.first * channels + c], pixels[x.second * channels + c], x.share_of_second);
        };
        *output++ = rounded<Number>(
            between(along(input + y.first * pitch), along(input + y.second * pitch), y.share_of_second));
      }
    }
  }
}

template <class From, class To>
void recolour(const From* input, const ImageFormat& from, To* output, int channels) {
  if (from.channels == channels) return static_cast<void>(std::copy_n(input, from.count(), output));
  if (std::max(from.channels, channels) > 4 || channels == 2)
    throw Error("it has {} channels, but the model takes {}; a model that takes a row of numbers needs data.image_size",
                from.channels, channels);
  const int step = from.channels >= 3 ? 1 : 0;
  for (const From* end = input + from.count(); input != end; input += from.channels, output += channels) {
    const std::array<float, 4> rgba{static_cast<float>(input[0]), static_cast<float>(input[step]),
                                    static_cast<float>(input[step + step]),
                                    from.channels % 2 == 0 ? static_cast<float>(input[from.channels - 1]) : 255};
    for (int c = 0; c < channels; ++c)
      output[c] = rounded<To>(channels == 1 ? 0.299F * rgba[0] + 0.587F * rgba[1] + 0.114F * rgba[2] : rgba[c]);
  }
}

/// Calls `function` with the bytes as numbers.
template <class Byte>
void with_numbers(ElementType type, Byte* bytes, const auto& function) {
  if (type == ElementType::float32)
    return function(reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const float, float>*>(bytes));
  function(reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const uint8_t, uint8_t>*>(bytes));
}

}  // namespace

std::string ImageFormat::describe() const { return fmt::format("{}×{}×{}", height, width, channels); }

void resample(const std::byte* input, const ImageFormat& from, const Warp& warp, std::byte* output,
              const ImageFormat& to) {
  if (from == to && warp == Warp()) return static_cast<void>(std::memcpy(output, input, to.bytes()));
  with_numbers(to.type, output, [&]<class Number>(Number* result) {
    const auto* numbers = reinterpret_cast<const Number*>(input);
    if (from.channels == 3) return resample_as<3>(numbers, from, warp, result, to);
    from.channels == 1 ? resample_as<1>(numbers, from, warp, result, to)
                       : resample_as<0>(numbers, from, warp, result, to);
  });
}

void convert(const std::byte* input, ImageFormat from, std::byte* output, const ImageFormat& to) {
  if (from.channels == to.channels && from.type == to.type) return resample(input, from, {}, output, to);
  if (from.type == ElementType::float32 && to.type != from.type)
    throw Error("it holds floats, but the first sample holds bytes");
  const ImageFormat halfway{from.height, from.width, to.channels, to.type};
  std::vector<std::byte> recoloured(halfway.bytes());
  with_numbers(from.type, input, [&](auto* numbers) {
    with_numbers(to.type, recoloured.data(), [&](auto* result) { recolour(numbers, from, result, to.channels); });
  });
  resample(recoloured.data(), halfway, {}, output, to);
}

}  // namespace raylite::data
