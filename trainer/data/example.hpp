#pragma once

#include <string_view>
#include <vector>

#include "trainer/data/image.hpp"

namespace raylite::data {

/// A `tf.train.Example`. Its bytes must outlive it, and errors say what is wrong with "it".
class Example {
 public:
  explicit Example(std::string_view bytes);

  int64_t label(std::string_view key) const;

  std::vector<std::string> keys() const;
  /// Its values as text. False if it lacks the key.
  bool read_text(std::string_view key, char separator, std::string& text) const;

  /// From JPEG, PNG, raw bytes or floats, or a list of numbers.
  void read_image(std::string_view key, const ImageFormat& format, std::byte* output) const;
  /// What that would be read as, if the model takes samples of `format`.
  ElementType image_type(std::string_view key, const ImageFormat& format) const;

 private:
  struct Feature {
    std::vector<std::string_view> texts;
    std::vector<float> reals;
    std::vector<int64_t> wholes;
  };

  Feature feature(std::string_view key) const;
  ImageFormat raw_format(size_t count, bool are_bytes, const ImageFormat& wanted) const;
  int length(std::string_view name, int otherwise) const;

  std::vector<std::pair<std::string_view, std::string_view>> features_;
};

}  // namespace raylite::data
