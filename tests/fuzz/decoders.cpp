#include "tests/fuzz/decoders.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/wire/codec.hpp"

#include "models/formats/keras.hpp"
#include "models/formats/safetensors.hpp"
#include "scheduler/protocol.hpp"
#include "trainer/builtin/files.hpp"
#include "trainer/checkpoint.hpp"
#include "trainer/data/example.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/row_encoder.hpp"
#include "trainer/group/event.hpp"
#include "trainer/job.hpp"

namespace raylite::test {
namespace {

using namespace std::string_literals;
using Arguments = std::tuple<std::vector<float>, std::vector<std::vector<int64_t>>, std::map<std::string, int>>;

struct MemoryFile {
  explicit MemoryFile(std::string_view bytes) {
    if (write(file.get(), bytes.data(), bytes.size()) < 0) throw_errno("cannot write");
  }
  data::NamedFile named() const { return {fmt::format("/proc/self/fd/{}", file.get())}; }
  Descriptor file{memfd_create("fuzz", 0)};
};

void decode_example(std::string_view bytes) {
  std::array<std::byte, 4> pixels{};
  const data::Example example(bytes);
  example.read_image("i", {2, 2, 1}, pixels.data());
  example.label("l");
}

void decode_idx(std::string_view bytes) {
  static const MemoryFile labels("\0\0\10\1\0\0\0\2ab"s);
  data::read_idx(MemoryFile(bytes).named(), labels.named());
}

void decode_csv(std::string_view bytes) {
  const MemoryFile file(bytes);
  const data::TableFiles table{{file.named().path}, {.label = "y"}};
  auto encoding = data::Encoding::of(data::infer_features(table));
  encoding.fit(table);
  const data::RowEncoder encoder(encoding, table, true);
  data::RowLayout layout = data::layout_of(encoding);
  encoder.make_room(table, layout);
  std::vector<int32_t> words;
  table.for_each_row(encoder.columns(), [&](const data::Row& row) { encoder.encode(row, layout, words); });
}

}  // namespace

const std::map<std::string, Decoder>& decoders() {
  static const std::vector<Tensor> tensors{{"a/kernel", {2, 2}, std::vector<float>{1, 2, 3, 4}},
                                           {"a/bias", {2}, std::vector<float>{5, 6}}};
  static const std::map<std::string, Decoder> all{
      {"message",
       {[](std::string_view bytes) { scheduler::decode(bytes); },
        scheduler::encode({1, scheduler::Spawn{{"job", "Class"}, {"1", "2"}, 0}})}},
      {"arguments",
       {[](std::string_view bytes) { wire::decode<Arguments>(bytes); },
        wire::encode(Arguments{{1, 2}, {{3}, {}}, {{"k", 4}}})}},
      {"event",
       {[](std::string_view bytes) { Event::from_json(bytes).value_or(Event("")).to_json(); },
        R"({"event":"step","time":1.5,"step":3,"note":null})"}},
      {"job",
       {[](std::string_view bytes) { to_toml(trainer::parse_job(bytes, "job", "/")); },
        std::string(builtin_files().at("mnist.toml"))}},
      {"keras",
       {[](std::string_view bytes) { to_keras(model_from_keras(bytes)); },
        to_keras(
            {{6, 6, 2},
             {{Conv2D{2, 1}, "a"}, BatchNormalization{}, {Add{}, "b", {"input", "batch_normalization"}}, Flatten{}}})}},
      {"safetensors", {[](std::string_view bytes) { from_safetensors(bytes); }, to_safetensors(tensors)}},
      {"checkpoint",
       {[](std::string_view bytes) { trainer::Checkpoint::decode(bytes, std::make_shared<int>()); },
        [&] {
          std::string bytes;
          trainer::Checkpoint{tensors}.encode([&](std::string_view piece) { bytes += piece; });
          return bytes;
        }()}},
      {"csv", {decode_csv, "a;b;y\r\n1,5;\"x\"\"\";0\n2;z;1\n"}},
      {"features",
       {[](std::string_view bytes) { data::Encoding::from_json(bytes).describe(); },
        data::Encoding{{{"a"}}, {{.name = "b", .dim = 2, .vocabulary = {"x"}}}, {"0"}, {"1"}}.to_json()}},
      {"table_job",
       {[](std::string_view bytes) { to_toml(trainer::parse_job(bytes, "job", "/")); },
        std::string(builtin_files().at("wide-deep.toml"))}},
      {"example", {decode_example, "\n\x1b\n\x0d\n\1i\x12\x08\n\6\n\4abcd\n\x0a\n\1l\x12\5\x1a\3\n\1\7"s}},
      {"idx", {decode_idx, "\0\0\10\3\0\0\0\2\0\0\0\1\0\0\0\3abcdef"s}}};
  return all;
}

}  // namespace raylite::test
