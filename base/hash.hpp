#pragma once

#include <string>
#include <string_view>

namespace raylite {

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

/// For comparing with published checksums.
std::string sha256_hex(std::string_view bytes);

/// 128 bits of BLAKE2b, which is quicker where the choice is ours.
std::string fingerprint(std::string_view bytes);

/// Unpredictable, so fit for secrets as well as names.
std::string random_hex(size_t byte_count);

}  // namespace raylite
