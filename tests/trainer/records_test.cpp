#include "base/wire/network.hpp"
#include "models/formats/safetensors.hpp"
#include "tests/support/images.hpp"
#include "tests/support/jobs.hpp"
#include "trainer/data/loader.hpp"
#include "trainer/data/tfrecord.hpp"

using namespace raylite::data;

namespace {

struct WithStore : TemporaryFolder {
  Loader::Batch read_all(const std::string& pattern, const ImageFormat& format,
                         const std::string& image_key = "image") {
    const Catalog catalog(write("catalog", list_records(path() / "[data]", pattern, store, "here:1").encode()));
    const Records records(catalog, store, image_key, "label");
    data::Request all;
    while (all.samples.size() < records.size()) all.samples.push_back(all.samples.size());
    return Loader(records, {format, 10}).take(all, {});
  }

  wire::Network network{wire::ClusterKey(wire::ClusterKey::new_token())};
  store::Store store{network, path() / "store"};
};

}  // namespace

TEST_CASE_METHOD(WithStore, "TensorFlow's records give its pixels, in every form that they take") {
  const auto expected = from_safetensors(read_file("tests/models/fixtures/forms.safetensors"))[0].values;
  const auto batch =
      read_all(fs::absolute("tests/models/fixtures/forms.tfrecord.gz"), {21, 7, 3, ElementType::float32});
  REQUIRE(batch.labels == std::vector{0, 1, 2, 3, 4, 5});
  for (const int form : batch.labels) {
    CAPTURE(form);
    const std::span pixels(reinterpret_cast<const float*>(batch.pixels.data()) + form * expected.size(),
                           expected.size());
    CHECK(relative_error(pixels, expected) < (form == 1 ? 0.01 : 1e-5));
  }
}

TEST_CASE_METHOD(WithStore, "shards are found by a glob or a folder, gzipped or not") {
  write("[data]/part-2", gzipped(record_of("efgh", 2)) + gzipped(record_of(png_file(2, 2, "ijkl"), 3)));
  write("[data]/part-1", record_of("abcd", 1));
  write("[data]/empty.tfrecord", "");
  write("[data]/labels.txt", "cat");
  for (const char* pattern : {"part-*", "."}) {
    const auto batch = read_all(pattern, {2, 2, 1});
    CHECK(batch.labels == std::vector{1, 2, 3});
    CHECK(std::string_view(reinterpret_cast<const char*>(batch.pixels.data()), 12) == "abcdefghijkl");
  }
  CHECK_THROWS_WITH(read_all("other-*", {2, 2, 1}), Says("no TFRecord file at"));
}

TEST_CASE_METHOD(WithStore, "a bad record is named with its file and position") {
  const std::string good = record_of("abcd", 1);
  const auto [second, complaint] = GENERATE_COPY(table<std::string, std::string>({
      {good.substr(0, 20), "it is cut short"},
      {std::string(good).replace(2, 1, "x"), "its length is damaged"},
      {std::string(good).replace(30, 1, "x"), "it is damaged"},
      {frame_record("\xFF\xFF"), "it is not a tf.train.Example"},
      {record_of("abcde", 1), "its image of 5 bytes is neither a JPEG, a PNG nor an array of 2×2×1"},
      {record_of("\xFF\xD8\xFF\xE0 broken", 1), "it is a"},
      {record_of("abcd", 10), "its label is 10"},
      {record_of("abcd", -1), "its label is -1"},
  }));
  write("[data]/shard", good + second);
  CHECK_THROWS_WITH(read_all("shard", {2, 2, 1}),
                    Says(fmt::format("shard, record 2 at byte {}: {}", good.size(), complaint)));
}

TEST_CASE_METHOD(WithStore, "a missing key lists those that are there, and any damaged byte is noticed") {
  const std::string good = record_of("abcd", 1);
  write("[data]/shard", good);
  CHECK_THROWS_WITH(read_all("shard", {2, 2, 1}, "picture"), Says("no feature 'picture', only image, label"));
  for (size_t at = 0; at < good.size(); ++at) {
    std::string damaged = good;
    damaged[at] ^= 4;
    write("[data]/shard", damaged);
    CHECK_THROWS_WITH(read_all("shard", {2, 2, 1}), Says("shard"));
  }
}
