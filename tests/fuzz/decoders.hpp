#pragma once

#include <map>
#include <string>
#include <string_view>

namespace raylite::test {

/// Something that reads outside bytes. It may throw a raylite::Error; anything else is a bug.
struct Decoder {
  void (*decode)(std::string_view bytes);
  std::string example;
};

const std::map<std::string, Decoder>& decoders();

}  // namespace raylite::test
