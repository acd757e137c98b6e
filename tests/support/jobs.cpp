#include "tests/support/jobs.hpp"

#include <endian.h>
#include <zlib.h>

#include "base/bytes.hpp"
#include "models/formats/keras.hpp"
#include "models/formats/safetensors.hpp"
#include "tests/support/images.hpp"

namespace raylite::test {

std::string idx_file(const Shape& shape, std::string_view content) {
  std::string bytes{0, 0, 8, static_cast<char>(shape.size())};
  for (const int length : shape) bytes += bytes_of(htobe32(length));
  return bytes.append(content);
}

std::string gzipped(std::string_view bytes) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder / "file").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return read_file(folder / "file");
}

fs::path write_small_job(const TemporaryFolder& folder, int train_samples, int test_samples) {
  Random random(1);
  for (const auto& [name, count] : {std::pair{"train", train_samples}, {"test", test_samples}}) {
    std::string pixels;
    std::string labels;
    for (int sample = 0; sample < count; ++sample) {
      const int label = random.between(0, 2);
      labels += static_cast<char>(label);
      pixels += striped_pixels(label, random);
    }
    folder.write(fmt::format("data/{}-images", name), idx_file({count, 8, 8}, pixels));
    folder.write(fmt::format("data/{}-labels", name), idx_file({count}, labels));
  }
  folder.write("small.json", R"({"class_name": "Sequential", "config": {"layers": [
    {"class_name": "InputLayer", "config": {"batch_shape": [null, 8, 8, 1]}},
    {"class_name": "Conv2D", "config": {"filters": 8, "kernel_size": 3, "activation": "relu"}},
    {"class_name": "MaxPooling2D", "config": {}},
    {"class_name": "Dropout", "config": {"rate": 0.25}},
    {"class_name": "Flatten", "config": {}},
    {"class_name": "Dense", "config": {"units": 96, "activation": "relu"}},
    {"class_name": "Dense", "config": {"units": 3, "activation": "softmax"}}]}})");
  return folder.write("small.toml", R"([model]
source = "small.json"
[data]
format = "idx"
train = "data/train-images"
test = "data/test-images"
[train]
epochs = 3
batch = 16
threads = 1
device = "cpu"
[optimizer]
learning_rate = 0.003
)");
}

std::vector<std::string> endless_job(const TemporaryFolder& folder) {
  return {"submit", write_small_job(folder),      "--steps", "100000000",
          "--set",  "train.log_every=1000",       "--set",   "train.eval_every=100000000",
          "--set",  "train.checkpoint_every=500", "--json"};
}

std::vector<std::string> with_batch_norm(const TemporaryFolder& folder) {
  const Model model{{8, 8, 1},
                    {Conv2D{8, 3}, BatchNormalization{0.9}, Activation::relu, MaxPooling2D{}, Dropout{0.25}, Flatten{},
                     Dense{24}, BatchNormalization{0.9}, Activation::relu, Dense{3, Activation::softmax}}};
  return {"--set", "model.source=" + folder.write("normalized.json", to_keras(model)).string()};
}

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  REQUIRE(actual.size() == expected.size());
  double difference = 0;
  double length = 1e-30;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    length += std::pow(static_cast<double>(expected[i]), 2);
  }
  return std::sqrt(difference / length);
}

double weights_difference(const fs::path& actual, const fs::path& expected) {
  const auto left = from_safetensors(read_file(actual));
  const auto right = from_safetensors(read_file(expected));
  REQUIRE(left.size() == right.size());
  double largest = 0;
  for (size_t i = 0; i < left.size(); ++i) largest = std::max(largest, relative_error(left[i].values, right[i].values));
  return largest;
}

}  // namespace raylite::test
