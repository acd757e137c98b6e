#include "base/wire/cluster_key.hpp"

#include <sodium.h>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace raylite::wire {
namespace {

ClusterKey::Pair derive(std::string_view role, std::string_view token) {
  const std::string material = fmt::format("raylite {} key {}", role, token);
  std::array<unsigned char, crypto_box_SEEDBYTES> seed{};
  crypto_hash_sha256(seed.data(), reinterpret_cast<const unsigned char*>(material.data()), material.size());
  ClusterKey::Pair pair{};
  crypto_box_seed_keypair(pair.public_key.data(), pair.secret_key.data(), seed.data());
  return pair;
}

}  // namespace

ClusterKey::ClusterKey(std::string_view token) {
  if (token.size() < min_token_length) {
    throw UsageError("the token is too short to be safe: it has {} characters and needs at least {}", token.size(),
                     min_token_length);
  }
  server = derive("server", token);
  client = derive("client", token);
}

std::string ClusterKey::new_token() { return random_hex(32); }

}  // namespace raylite::wire
