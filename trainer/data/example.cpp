#include "trainer/data/example.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trainer/data/codecs.hpp"

namespace raylite::data {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

/// Calls `take(number, reader)` for each field, which must read it.
void for_each_field(std::string_view message, const auto& take) try {
  for (pbf_reader reader(message.data(), message.size()); reader.next();) take(reader.tag(), reader);
} catch (const protozero::exception&) {
  throw Error("it is not a tf.train.Example");
}

bool is_message(const pbf_reader& field) { return field.wire_type() == pbf_wire_type::length_delimited; }

std::string_view bytes_in(pbf_reader& field) {
  if (!is_message(field)) throw protozero::exception();
  const auto view = field.get_view();
  return {view.data(), view.size()};
}

/// Raw pixels can start as a JPEG does, but hardly also end so.
bool is_encoded(std::string_view bytes, const ImageFormat& format) {
  return is_encoded_image(bytes) &&
         (bytes[0] != '\xFF' || bytes.size() != format.count() || bytes.ends_with("\xFF\xD9"));
}

/// Four times as many bytes, or 32-bit whole numbers, are the same size as floats, but read as wild ones.
bool are_plausible(std::span<const float> reals) {
  ptrdiff_t ordinary_over_tiny = 0;
  for (const float real : reals) {
    if (std::abs(real) > 1e12F && std::isfinite(real)) return false;
    if (std::bit_cast<uint32_t>(real) << 1 != 0) ordinary_over_tiny += std::abs(real) < 1e-20F ? -1 : 1;
  }
  return ordinary_over_tiny >= 0;
}

}  // namespace

Example::Example(std::string_view bytes) {
  for_each_field(bytes, [&](int number, pbf_reader& features) {
    if (number != 1) return features.skip();
    for_each_field(bytes_in(features), [&](int, pbf_reader& entry) {
      auto& named = features_.emplace_back();
      for_each_field(bytes_in(entry),
                     [&](int part, pbf_reader& field) { (part == 1 ? named.first : named.second) = bytes_in(field); });
    });
  });
}

Example::Feature Example::feature(std::string_view key) const {
  const auto entry = std::ranges::find(features_, key, [](const auto& named) { return named.first; });
  if (entry == features_.end()) {
    auto keys = keys_of(features_);
    std::ranges::sort(keys);
    throw Error("it has no feature '{}', only {}; set data.image_key and data.label_key", key, join(keys));
  }
  Feature feature;
  for_each_field(entry->second, [&](int kind, pbf_reader& list) {
    for_each_field(bytes_in(list), [&](int, pbf_reader& value) {
      if (kind == 2 && is_message(value)) {
        for (const float real : value.get_packed_float()) feature.reals.push_back(real);
      } else if (kind == 3 && is_message(value)) {
        for (const int64_t whole : value.get_packed_int64()) feature.wholes.push_back(whole);
      } else if (kind == 2 && value.wire_type() == pbf_wire_type::fixed32) {
        feature.reals.push_back(value.get_float());
      } else if (kind == 3 && value.wire_type() == pbf_wire_type::varint) {
        feature.wholes.push_back(value.get_int64());
      } else {
        feature.texts.push_back(bytes_in(value));
      }
    });
  });
  return feature;
}

int64_t Example::label(std::string_view key) const {
  const auto [texts, reals, wholes] = feature(key);
  if (wholes.size() == 1) return wholes[0];
  if (reals.size() == 1 && std::abs(reals[0]) < 1e9 && reals[0] == std::round(reals[0])) return std::lround(reals[0]);
  throw Error("its label '{}' is {}, not one whole number", key,
              texts.empty() ? counted(reals.size() + wholes.size(), reals.empty() ? "number" : "float") : "text");
}

std::vector<std::string> Example::keys() const { return keys_of(features_); }

bool Example::read_text(std::string_view key, char separator, std::string& text) const {
  text.clear();
  if (std::ranges::none_of(features_, [&](const auto& named) { return named.first == key; })) return false;
  const auto append = [&](const auto& values) {
    for (const auto& value : values) fmt::format_to(std::back_inserter(text), "{}{}", value, separator);
  };
  const auto [texts, reals, wholes] = feature(key);
  append(texts);
  append(reals);
  append(wholes);
  if (!text.empty()) text.pop_back();
  return true;
}

/// Such as "height", "image/height" or "image_height".
int Example::length(std::string_view name, int otherwise) const {
  for (const auto& [key, unread] : features_) {
    if (key.substr(key.find_last_of("/_") + 1) != name) continue;
    if (const auto wholes = feature(key).wholes; wholes.size() == 1 && wholes[0] > 0 && wholes[0] <= 100'000)
      return static_cast<int>(wholes[0]);
  }
  return otherwise;
}

/// As the record states it, or else as the model wants it.
ImageFormat Example::raw_format(size_t count, bool are_bytes, const ImageFormat& wanted) const {
  const ImageFormat stated{length("height", wanted.height), length("width", wanted.width),
                           length("depth", length("channels", wanted.channels))};
  for (ImageFormat format : {stated, wanted}) {
    format.type = count == format.count() ? ElementType::uint8 : ElementType::float32;
    if (count == (are_bytes ? format.bytes() : format.count())) return format;
  }
  throw Error("its image of {} is neither a JPEG, a PNG nor an array of {}",
              counted(count, are_bytes ? "byte" : "number"), stated.describe());
}

ElementType Example::image_type(std::string_view key, const ImageFormat& format) const {
  const auto [texts, reals, wholes] = feature(key);
  if (texts.size() != 1) return reals.empty() ? ElementType::uint8 : ElementType::float32;
  return is_encoded(texts[0], format) ? ElementType::uint8 : raw_format(texts[0].size(), true, format).type;
}

void Example::read_image(std::string_view key, const ImageFormat& format, std::byte* output) const {
  auto [texts, reals, wholes] = feature(key);
  if (texts.size() > 1) throw Error("its feature '{}' holds {} images, not one", key, texts.size());
  if (!texts.empty() && is_encoded(texts[0], format)) return decode_image(texts[0], format, output);

  ImageFormat raw = texts.empty() ? raw_format(reals.size() + wholes.size(), false, format)
                                  : raw_format(texts[0].size(), true, format);
  if (!reals.empty()) raw.type = ElementType::float32;
  std::string bytes;
  for (const int64_t whole : wholes) {
    if (whole < 0 || whole > 255) throw Error("its image holds the whole number {}, outside 0 to 255", whole);
    bytes += static_cast<char>(whole);
  }
  const std::string_view pixels = texts.empty() ? bytes : texts[0];
  if (raw.type == ElementType::uint8)
    return convert(reinterpret_cast<const std::byte*>(pixels.data()), raw, output, format);
  reals.resize(raw.count());
  pixels.copy(reinterpret_cast<char*>(reals.data()), raw.bytes());  // They may be misaligned where they are.
  if (!texts.empty() && !are_plausible(reals))
    throw Error("its image of {} is not an array of {} in bytes or float32; state its height and width in the record",
                counted(pixels.size(), "byte"), raw.describe());
  if (!std::ranges::all_of(reals, [](float value) { return std::isfinite(value); }))
    throw Error("its image holds NaN or infinity");
  convert(reinterpret_cast<const std::byte*>(reals.data()), raw, output, format);
}

}  // namespace raylite::data
