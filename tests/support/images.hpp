#pragma once

#include "tests/support/test.hpp"

namespace raylite::test {

/// Of 1 to 4 channels.
std::string png_file(int height, int width, std::string_view pixels);

/// 8×8 grey pixels of one of three classes that are easy to tell apart.
std::string striped_pixels(int label, Random& random);

/// A framed `tf.train.Example` with the features "image" and "label".
std::string record_of(std::string_view image, int64_t label);

}  // namespace raylite::test
