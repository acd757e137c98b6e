#pragma once

#include <string_view>

#include "trainer/data/image.hpp"

namespace raylite::data {

/// Whether it starts as a JPEG or a PNG does.
bool is_encoded_image(std::string_view bytes);

/// Decodes either, and converts it to `format`. An error says what is wrong with "it".
void decode_image(std::string_view bytes, const ImageFormat& format, std::byte* output);

}  // namespace raylite::data
