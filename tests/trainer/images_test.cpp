#include <atomic>

#include "tests/support/images.hpp"
#include "trainer/data/codecs.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/loader.hpp"

using namespace raylite::data;

namespace {

std::string decoded(std::string_view file, const ImageFormat& format) {
  std::string pixels(format.bytes(), 0);
  decode_image(file, format, reinterpret_cast<std::byte*>(pixels.data()));
  return pixels;
}

std::string warped(std::string_view pixels, const ImageFormat& format, const Warp& warp) {
  std::string result(pixels.size(), 0);
  resample(reinterpret_cast<const std::byte*>(pixels.data()), format, warp, reinterpret_cast<std::byte*>(result.data()),
           format);
  return result;
}

struct Ramps final : Source {
  size_t size() const override { return 50; }
  std::string place_of(size_t index) const override { return fmt::format("ramp {}", index); }
  int64_t read(size_t index, const ImageFormat& format, std::byte* output) const override {
    ++reads;
    for (size_t i = 0; i < format.bytes(); ++i) output[i] = static_cast<std::byte>(index + 3 * i);
    return static_cast<int64_t>(index);
  }
  mutable std::atomic<int> reads = 0;
};

}  // namespace

TEST_CASE("grey, colour and alpha each become what the model takes") {
  CHECK(decoded(png_file(1, 2, "ab"), {1, 2, 3}) == "aaabbb");
  CHECK(decoded(png_file(1, 2, "a!b!"), {1, 2, 1}) == "ab");
  CHECK(decoded(png_file(1, 1, "abc!"), {1, 1, 3}) == "abc");
  CHECK(decoded(png_file(1, 1, "abc"), {1, 1, 4}) == "abc\xFF");
  CHECK(decoded(png_file(1, 1, "\xC8\x64\x32"), {2, 2, 1}) == "||||");
}

TEST_CASE("an image that is cut short or damaged is refused") {
  Random random(1);
  const std::string whole = png_file(8, 8, striped_pixels(0, random));
  for (size_t length = 0; length < whole.size(); ++length)
    CHECK_THROWS_AS(decoded(whole.substr(0, length), {8, 8, 1}), Error);
  std::string flipped = whole;
  flipped[whole.size() - 30] ^= 1;
  CHECK_THROWS_WITH(decoded(flipped, {8, 8, 1}), Says("damaged PNG"));
  CHECK_THROWS_WITH(decoded("GIF89a", {8, 8, 1}), Says("neither a JPEG nor a PNG"));
}

TEST_CASE("warps flip, shift, turn and zoom, and mirror the image beyond its edges") {
  CHECK(warped("abcdef", {2, 3, 1}, {.xx = -1}) == "cbafed");
  CHECK(warped("abcdef", {2, 3, 1}, {.yy = -1}) == "defabc");
  CHECK(warped("abcd", {1, 4, 1}, {.x = 0.5}) == "cddc");
  CHECK(warped("abcd", {2, 2, 1}, {0, 1, 0, -1, 0, 0}) == "cadb");
  CHECK(warped("aeim", {1, 4, 1}, {.xx = 0.5}) == "dfhj");
}

TEST_CASE("augmentation keeps within its amounts, uses them, and turns without shearing") {
  const Augment augment{Augment::Flip::horizontal, 0.1, 30, 0};
  int flips = 0;
  double widest = 0;
  for (uint64_t position = 0; position < 1000; ++position) {
    const Warp warp = augment.draw({10, 20, 1}, 7, position);
    flips += warp.xx < 0 ? 1 : 0;
    widest = std::max(widest, std::abs(warp.x));
    CHECK(warp.yy >= std::cos(0.5236));
    CHECK(std::hypot(warp.xx, warp.yx * 10 / 20) == Approx(1));
  }
  CHECK(std::abs(flips - 500) < 60);
  CHECK(widest == Approx(0.1).margin(0.002));
  CHECK(Augment().draw({10, 20, 1}, 7, 3) == Warp());
}

TEST_CASE("a sample loads the same whatever the threads, the cache, the share or the guess at the next batch") {
  Ramps cached;
  Ramps streamed;
  const Augment augment{Augment::Flip::both, 0.2, 20, 0.2};
  Loader one(cached, {{4, 5, 3}, 50, augment, 1, 1});
  Loader many(streamed, {{4, 5, 3}, 50, augment, 1, 4, 0});
  for (uint64_t position = 0; position < 40; position += 4) {
    const data::Request tail{{7, 8}, position + 2};
    const auto whole = one.take({{5, 6, 7, 8}, position}, {});
    many.take({{1}}, position % 8 == 0 ? tail : data::Request{{2, 3}});
    const auto& part = many.take(tail, {});
    CHECK(std::ranges::equal(part.pixels, std::span(whole.pixels).last(120)));
    CHECK(part.labels == std::vector{7, 8});
  }
  CHECK(cached.reads == 4);
  CHECK_THROWS_WITH(Loader(cached, {{4, 5, 3}, 9}).take({{9}}, {}), Says("ramp 9: its label is 9"));
}

TEST_CASE("a folder's classes are its subfolders in order, and clutter is not data") {
  const TemporaryFolder folder;
  for (const char* name : {"b/1.JPG", "b/deep/2.png", "a/3.jpeg", "a/._3.jpeg", "a/Thumbs.db", ".cache/4.png",
                           "__MACOSX/a/5.png", "notes.txt"})
    folder.write(name, "");
  CHECK(classes_in(folder.path()) == std::vector<std::string>{"a", "b"});
  const Catalog catalog(folder.write(".catalog", list_images(folder.path(), {"z", "b", "a"}, "").encode()));
  REQUIRE(catalog.entries().size() == 3);
  CHECK(catalog.file(0).path == folder / "a/3.jpeg");
  CHECK(catalog.entries()[0].number == 2);
  CHECK_THROWS_WITH(list_images(folder.path(), {"a", "B"}, ""), Says("b is not a class of the training data"));
  folder.write("c/1.webp", "");
  CHECK_THROWS_WITH(list_images(folder.path(), {"a", "b", "c"}, ""), Says("holds files, but no JPEG or PNG"));
}
