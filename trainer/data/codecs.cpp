#include "trainer/data/codecs.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <memory>
#include <vector>

#include "base/error.hpp"

namespace raylite::data {
namespace {

constexpr std::string_view jpeg_start = "\xFF\xD8\xFF";
constexpr std::string_view png_start = "\x89PNG\r\n\x1A\n";
constexpr int64_t max_pixels = 100'000'000;

struct Wanted {
  const ImageFormat& format;
  std::byte* output;
};

/// It is decoded straight into the output, if that takes it as it is.
struct Decoded {
  Decoded(int64_t height, int64_t width, int channels, const Wanted& wanted)
      : format{static_cast<int>(height), static_cast<int>(width), channels} {
    if (height * width > max_pixels) throw Error("its {}×{} pixels are over the limit of 100 million", height, width);
    if (format != wanted.format) own = std::make_unique_for_overwrite<uint8_t[]>(format.bytes());
    pixels = own ? own.get() : reinterpret_cast<uint8_t*>(wanted.output);
  }

  ImageFormat format;
  std::unique_ptr<uint8_t[]> own;
  uint8_t* pixels;
};

/// Bytes that are left over there were meant to be pixels.
bool is_before_restart(std::string_view warning) {
  return warning.substr(0, warning.size() - 1).ends_with("before marker 0xd") && warning.back() <= '7';
}

Decoded decode_jpeg(std::string_view bytes, const Wanted& wanted) {
  // One that is used again takes a JPEG with no image to have the last one's size.
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int result) {
    if (result == 0) return;
    // Cameras and editors leave stray bytes and odd markers, which lose nothing.
    const std::string_view reason = tjGetErrorStr2(decoder.get());
    const bool loses_pixels = reason.find("remature") != std::string_view::npos ||
                              reason.find("bad ") != std::string_view::npos ||
                              reason.find("RST") != std::string_view::npos || is_before_restart(reason);
    if (tjGetErrorCode(decoder.get()) != TJERR_WARNING || loses_pixels ||
        bytes.rfind("\xFF\xD9") < bytes.rfind("\xFF\xDA"))
      throw Error("it is a damaged JPEG: {}", reason);
  };
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  int width = 0, height = 0, subsampling = 0, colours = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &subsampling, &colours));
  if (width < 1 || height < 1) throw Error("it is a JPEG with no image");
  const bool is_printers = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const int layout = is_printers ? TJPF_CMYK : (wanted.format.channels == 1 ? TJPF_GRAY : TJPF_RGB);
  Decoded image(height, width, tjPixelSize[layout], wanted);
  check(tjDecompress2(decoder.get(), data, bytes.size(), image.pixels, width, 0, height, layout, TJFLAG_LIMITSCANS));
  for (size_t at = 0; is_printers && at < image.format.count(); at += 4) {
    uint8_t* inks = &image.pixels[at];  // Adobe stores them inverted.
    for (int ink = 0; ink < 4; ++ink) inks[ink] = static_cast<uint8_t>(ink == 3 ? 255 : inks[ink] * inks[3] / 255);
  }
  return image;
}

Decoded decode_png(std::string_view bytes, const Wanted& wanted) {
  struct Reader {
    png_structp png = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, const char* reason) { throw Error("it is a damaged PNG: {}", reason); },
        [](png_structp, const char*) {});
    png_infop info = png_create_info_struct(png);
    ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
  } reader;
  png_structp png = reader.png;
  png_set_read_fn(png, &bytes, [](png_structp source, png_bytep into, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(source));
    if (rest.copy(reinterpret_cast<char*>(into), count) < count) png_error(source, "it is cut short");
    rest.remove_prefix(count);
  });
#ifdef PNG_IGNORE_ADLER32
  png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);  // Each chunk has a checksum too.
#endif
  png_set_compression_buffer_size(png, 1 << 16);
  png_read_info(png, reader.info);
  png_set_expand(png);
  png_set_strip_16(png);
  if (wanted.format.channels != 4) png_set_strip_alpha(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);
  Decoded image(png_get_image_height(png, reader.info), png_get_image_width(png, reader.info),
                png_get_channels(png, reader.info), wanted);
  for (int row = 0; row < passes * image.format.height; ++row)
    png_read_row(png, &image.pixels[row % image.format.height * png_get_rowbytes(png, reader.info)], nullptr);
  png_read_end(png, nullptr);
  return image;
}

}  // namespace

bool is_encoded_image(std::string_view bytes) { return bytes.starts_with(jpeg_start) || bytes.starts_with(png_start); }

void decode_image(std::string_view bytes, const ImageFormat& format, std::byte* output) {
  if (!is_encoded_image(bytes)) throw Error("it is {}", bytes.empty() ? "empty" : "neither a JPEG nor a PNG");
  const Decoded image =
      bytes.starts_with(png_start) ? decode_png(bytes, {format, output}) : decode_jpeg(bytes, {format, output});
  if (image.own) convert(reinterpret_cast<const std::byte*>(image.pixels), image.format, output, format);
}

}  // namespace raylite::data
