#include "trainer/checkpoint.hpp"

#include <algorithm>
#include <charconv>

#include "base/device/buffer.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "models/formats/safetensors.hpp"

namespace raylite::trainer {
namespace {

/// The checksum covers the whole file, with this in its own place.
const std::string blank_checksum(32, '0');

size_t checksum_position(std::string_view bytes) {
  constexpr std::string_view key = R"("checksum":")";
  const size_t at = bytes.find(key);
  if (at == std::string_view::npos) throw Error("it is not a checkpoint");
  return at + key.size();
}

void for_each_number(auto& checkpoint, bool has_best, const auto& visit) {
  visit("step", checkpoint.update.steps);
  visit("updates", checkpoint.update.updates);
  visit("loss_scale", checkpoint.update.loss_scale);
  visit("sound_streak", checkpoint.update.sound_streak);
  visit("overflow_streak", checkpoint.update.overflow_streak);
  visit("train_samples", checkpoint.train_samples);
  if (!has_best) return;
  visit("best_step", checkpoint.best.step);
  visit("best_score", checkpoint.best.score);
  visit("evaluations_since_best", checkpoint.best.evaluations_since);
}

template <class T>
void read_number(Metadata& metadata, const std::string& key, T& number) {
  const std::string& text = metadata[key];
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) throw Error("its {} is malformed", key);
}

}  // namespace

std::vector<Tensor> Checkpoint::take_weights() {
  auto best_weights = take_prefixed(tensors, best_prefix);
  take_prefixed(tensors, optimizer_prefix);
  return best_weights.empty() ? std::move(tensors) : std::move(best_weights);
}

void Checkpoint::encode(const std::function<void(std::string_view)>& write) const {
  Metadata metadata{{"checksum", blank_checksum},
                    {"format_version", std::to_string(format_version)},
                    {"data_fingerprint", data_fingerprint}};
  for_each_number(*this, best.step != 0,
                  [&](const char* key, auto number) { metadata[key] = fmt::format("{}", number); });
  if (learning_rate) metadata["learning_rate"] = fmt::format("{}", *learning_rate);
  std::string header = safetensors_header(tensors, metadata);
  std::vector<std::string_view> pieces{header};
  for (const Tensor& tensor : tensors) pieces.push_back(bytes_in(tensor));
  std::ranges::copy(fingerprint(pieces), &header[checksum_position(header)]);
  std::ranges::for_each(pieces, write);
}

Checkpoint Checkpoint::read(const fs::path& file) {
  const auto mapping = std::make_shared<const Buffer>(Buffer::view_of(file));
  return decode(mapping->text(), mapping);
}

Checkpoint Checkpoint::decode(std::string_view bytes, const std::shared_ptr<const void>& owner) {
  Metadata metadata;
  Checkpoint checkpoint{from_safetensors(bytes, &metadata, owner)};
  const size_t at = checksum_position(bytes);
  int version = 0;
  read_number(metadata, "format_version", version);
  if (version > format_version)
    throw Error("it has format version {}, and this raylite reads up to {}", version, format_version);
  const std::array<std::string_view, 3> pieces{bytes.substr(0, at), blank_checksum,
                                               bytes.substr(std::min(bytes.size(), at + blank_checksum.size()))};
  if (fingerprint(pieces) != metadata["checksum"]) {
    throw Error("it is damaged: its checksum differs");
  }
  for_each_number(checkpoint, metadata.contains("best_step"),
                  [&](const char* key, auto& number) { read_number(metadata, key, number); });
  if (metadata.contains("learning_rate")) read_number(metadata, "learning_rate", checkpoint.learning_rate.emplace());
  checkpoint.data_fingerprint = metadata["data_fingerprint"];
  return checkpoint;
}

}  // namespace raylite::trainer
