#include <numeric>

#include "tests/support/jobs.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/order.hpp"

using namespace raylite::data;

TEST_CASE("each epoch visits every sample once, in its own order, however it is shared out") {
  for (const size_t size : {1, 2, 63, 64, 65, 1000, 4097}) {
    CAPTURE(size);
    const Order order(size, 5);
    const Range all{0, size};
    std::vector<uint32_t> joined;
    for (int part = 0; part < 7; ++part) std::ranges::copy(order.at(3, all.share(part, 7)), std::back_inserter(joined));
    CHECK((joined == order.at(3, all)));
    if (size > 10) CHECK((joined != order.at(4, all) && joined != Order(size, 6).at(3, all)));
    std::ranges::sort(joined);
    CHECK((joined == Order(size, 5, false).at(0, all)));
    CHECK(joined.back() == size - 1);
  }
}

TEST_CASE("a batch is drawn from the whole set") {
  const auto batch = Order(60'000, 0).at(0, {0, 6000});
  std::array<int, 10> tenths{};
  for (const uint32_t sample : batch) ++tenths.at(sample / 6000);
  for (const int count : tenths) CHECK(std::abs(count - 600) < 100);
}

TEST_CASE("IDX files read the same gzipped, unpacked or renamed") {
  const auto [images, labels, packed] = GENERATE(table<std::string, std::string, bool>({
      {"x-images-idx3-ubyte.gz", "x-labels-idx1-ubyte.gz", true},
      {"x-images-idx3-ubyte.gz", "x-labels-idx1-ubyte.gz", false},
      {"x-images-idx3-ubyte", "x-labels-idx1-ubyte", false},
      {"x-images.idx3-ubyte", "x-labels.idx1-ubyte", false},
  }));
  const TemporaryFolder folder;
  const auto save = [&, packed = packed](const std::string& name, const std::string& bytes) {
    folder.write(name, packed ? gzipped(bytes) : bytes);
  };
  save(images, idx_file({2, 1, 3}, "abcdef"));
  save(labels, idx_file({2}, "\x07\x09"));
  const IdxFiles files = find_idx(folder / "x-images-idx3-ubyte.gz");
  const LabelledImages read = read_idx({files.images}, {files.labels});
  CHECK(read.shape == Shape{1, 3});
  CHECK(std::ranges::equal(read.pixels.as<char>(), std::string("abcdef")));
  CHECK(read.labels == std::vector{7, 9});
}

TEST_CASE("a wrong IDX file is named, with what is wrong") {
  const std::string good = idx_file({2, 1, 3}, "abcdef");
  std::string flipped = gzipped(good);
  flipped[flipped.size() - 6] ^= 1;
  const auto [bytes, complaint] = GENERATE_COPY(table<std::string, std::string>({
      {"", "is cut short"},
      {"<html>Not found</html>", "is not an IDX file"},
      {good + "g", "is longer than its header says"},
      {flipped, "is damaged"},
      {idx_file({2}, "ab"), "holds labels, not images"},
      {idx_file({3, 1, 1}, "abc"), "has 3 images, but"},
      {idx_file({0, 1, 1}, ""), "holds no samples"},
      {idx_file({2, 2'000'000'000, 2'000'000'000}, ""), "is cut short"},
  }));
  const TemporaryFolder folder;
  const NamedFile labels{folder.write("labels", idx_file({2}, "ab"))};
  CHECK_THROWS_WITH(read_idx({folder.write("images", bytes), "mine"}, labels), Says("mine " + complaint));
}

TEST_CASE("an IDX file cut anywhere is refused") {
  const TemporaryFolder folder;
  const NamedFile labels{folder.write("labels", idx_file({2}, "ab"))};
  for (const std::string& whole : {idx_file({2, 1, 3}, "abcdef"), gzipped(idx_file({2, 1, 3}, "abcdef"))}) {
    for (size_t length = 0; length < whole.size(); ++length) {
      CAPTURE(length);
      CHECK_THROWS_WITH(read_idx({folder.write("images", whole.substr(0, length)), "mine"}, labels), Says("mine is"));
    }
  }
}
