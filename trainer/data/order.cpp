#include "trainer/data/order.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"

namespace raylite::data {

Order::Order(size_t size, uint64_t seed, bool shuffled)
    : size_(size), seed_(seed), shuffled_(shuffled), half_bits_(std::max<unsigned>(3, (std::bit_width(size) + 1) / 2)) {
  if (size > UINT32_MAX) throw Error("{} samples are over the limit of {}", size, UINT32_MAX);
}

/// A Feistel network, which is a permutation whatever its round function is.
uint32_t Order::permute(uint32_t value, int64_t epoch) const {
  const uint32_t mask = (1U << half_bits_) - 1;
  uint32_t left = value >> half_bits_;
  uint32_t right = value & mask;
  for (uint64_t round = 0; round < 6; ++round) {
    const auto mixed = philox2x64_R(7, {{round << 32 | right, static_cast<uint64_t>(epoch)}}, {{seed_}});
    left = std::exchange(right, left ^ (static_cast<uint32_t>(mixed.v[0]) & mask));
  }
  return left << half_bits_ | right;
}

std::vector<uint32_t> Order::at(int64_t epoch, Range positions) const {
  std::vector<uint32_t> samples;
  samples.reserve(positions.size());
  for (size_t position = positions.first; position < std::min(positions.last, size_); ++position) {
    auto sample = static_cast<uint32_t>(position);
    // The network covers a power of four. Following its cycle back into range keeps it a permutation.
    for (bool again = shuffled_; again; again = sample >= size_) sample = permute(sample, epoch);
    samples.push_back(sample);
  }
  return samples;
}

}  // namespace raylite::data
