#pragma once

#include <array>
#include <string>
#include <string_view>

namespace raylite::wire {

/// The CURVE key pairs that everyone who holds a cluster's token derives from it.
struct ClusterKey {
  static constexpr size_t min_token_length = 32;

  struct Pair {
    std::array<unsigned char, 32> public_key;
    std::array<unsigned char, 32> secret_key;
  };

  explicit ClusterKey(std::string_view token);
  static std::string new_token();

  Pair server{};
  Pair client{};
};

}  // namespace raylite::wire
