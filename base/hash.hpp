#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace raylite {

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

/// For comparing with published checksums.
std::string sha256_hex(std::string_view bytes);

// These are XXH3: far quicker, and no defence against a forger. Stored runs depend on their values.
std::string fingerprint(std::string_view bytes);
/// Of the pieces joined.
std::string fingerprint(std::span<const std::string_view> pieces);
uint64_t stable_hash(std::string_view bytes, uint64_t seed = 0);

/// Unpredictable, so fit for secrets as well as names.
std::string random_hex(size_t byte_count);

}  // namespace raylite
