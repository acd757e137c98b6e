#include "base/hash.hpp"

#include <sodium.h>
#include <xxhash.h>

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/error.hpp"

namespace raylite {
namespace {

void initialize_sodium() {
  if (sodium_init() < 0) throw Error("libsodium could not start");
}

const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string hex_of(std::span<const unsigned char> bytes) {
  std::string hex(2 * bytes.size(), '\0');
  sodium_bin2hex(hex.data(), hex.size() + 1, bytes.data(), bytes.size());
  return hex;
}

}  // namespace

std::string to_hex(std::string_view bytes) { return hex_of({unsigned_data(bytes), bytes.size()}); }

std::string from_hex(std::string_view hex) {
  std::string bytes(hex.size() / 2, '\0');
  if (sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), hex.data(), hex.size(), nullptr,
                     nullptr, nullptr) != 0) {
    throw Error("malformed hexadecimal text");
  }
  return bytes;
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), unsigned_data(bytes), bytes.size());
  return hex_of(digest);
}

std::string fingerprint(std::string_view bytes) { return fingerprint(std::array{bytes}); }

std::string fingerprint(std::span<const std::string_view> pieces) {
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  for (const std::string_view piece : pieces) XXH3_128bits_update(state.get(), piece.data(), piece.size());
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(state.get()));
  return hex_of(digest.digest);
}

uint64_t stable_hash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string random_hex(size_t byte_count) {
  initialize_sodium();
  std::vector<unsigned char> bytes(byte_count);
  randombytes_buf(bytes.data(), bytes.size());
  return hex_of(bytes);
}

}  // namespace raylite
