#include "tests/support/images.hpp"

#include <png.h>

#include <protozero/pbf_writer.hpp>

#include "trainer/data/tfrecord.hpp"

namespace raylite::test {

std::string png_file(int height, int width, std::string_view pixels) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<uint32_t>(width),
                  .height = static_cast<uint32_t>(height),
                  .format = static_cast<uint32_t>(pixels.size() / height / width - 1)};
  std::string bytes(2 * pixels.size() + 1000, 0);
  png_alloc_size_t size = bytes.size();
  REQUIRE(png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) != 0);
  return bytes.substr(0, size);
}

std::string striped_pixels(int label, Random& random) {
  std::string pixels;
  for (int pixel = 0; pixel < 64; ++pixel)
    pixels += static_cast<char>(random.between(0, 99) + (pixel / 22 == label ? 150 : 0));
  return pixels;
}

std::string record_of(std::string_view image, int64_t label) {
  const auto field = [](uint32_t number, std::string_view bytes) {
    std::string message;
    protozero::pbf_writer(message).add_bytes(number, bytes.data(), bytes.size());
    return message;
  };
  std::string wholes;
  protozero::pbf_writer(wholes).add_int64(1, label);
  const auto feature = [&](std::string_view key, const std::string& value) {
    return field(1, field(1, key) + field(2, value));
  };
  return data::frame_record(field(1, feature("image", field(1, field(1, image))) + feature("label", field(3, wholes))));
}

}  // namespace raylite::test
