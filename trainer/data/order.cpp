#include "trainer/data/order.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace raylite::data {

Order::Order(size_t size, uint64_t seed, bool shuffled)
    : size_(size), seed_(seed), shuffled_(shuffled), half_bits_(std::max<unsigned>(3, (std::bit_width(size) + 1) / 2)) {
  if (size > UINT32_MAX) throw Error("{} samples are over the limit of {}", size, UINT32_MAX);
}

/// A Feistel network, which is a permutation whatever its round function is. One value's rounds would wait for each
/// other, so each round takes all values.
void Order::permute(std::span<uint32_t> values, int64_t epoch) const {
  const uint32_t mask = (1U << half_bits_) - 1;
  for (uint64_t round = 0; round < 6; ++round) {
    for (uint32_t& value : values) {
      const uint32_t right = value & mask;
      const auto mixed = philox2x64_R(7, {{round << 32 | right, static_cast<uint64_t>(epoch)}}, {{seed_}});
      value = right << half_bits_ | ((value >> half_bits_) ^ (static_cast<uint32_t>(mixed.v[0]) & mask));
    }
  }
}

std::vector<uint32_t> Order::at(int64_t epoch, Range positions) const {
  std::vector<uint32_t> samples(std::min(positions.last, size_) - std::min(positions.first, size_));
  std::iota(samples.begin(), samples.end(), positions.first);
  std::vector<uint32_t> places(shuffled_ ? samples.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  // The network covers a power of four. Following its cycle back into range keeps it a permutation.
  for (std::vector values = samples; !places.empty();) {
    permute(std::span(values).first(places.size()), epoch);
    size_t left = 0;
    for (size_t at = 0; at < places.size(); ++at) {
      samples[places[left] = places[at]] = values[left] = values[at];
      left += values[at] >= size_ ? 1 : 0;
    }
    places.resize(left);
  }
  return samples;
}

}  // namespace raylite::data
