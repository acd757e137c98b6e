#include "trainer/data/loader.hpp"

#include "base/error.hpp"

namespace raylite::data {

Loader::Loader(const Source& source, const Options& options) : source_(source), options_(options) {
  if (source.size() * options.format.bytes() > options.cache_bytes) return;
  cache_ = Buffer(source.size() * options.format.bytes());
  cached_labels_.assign(source.size(), -1);
}

const Loader::Batch& Loader::take(const Request& request, Request next) {
  if (filling_.valid() && request == ahead_request_) {
    filling_.get();
    std::swap(current_, ahead_);
  } else {
    filling_ = {};  // This waits. Any error in it will come again when its samples are really wanted.
    fill(request, current_);
  }
  ahead_request_ = std::move(next);
  if (!ahead_request_.samples.empty())
    filling_ = std::async(std::launch::async, [this] { fill(ahead_request_, ahead_); });
  return current_;
}

void Loader::fill(const Request& request, Batch& batch) {
  const size_t count = request.samples.size();
  batch.pixels.resize(count * options_.format.bytes());
  batch.labels.resize(count);
  std::atomic<size_t> next_row = 0;
  const auto work = [&] {
    std::vector<std::byte> scratch;
    for (size_t row = 0; (row = next_row++) < count;) {
      const Warp warp =
          request.position ? options_.augment.draw(options_.format, options_.seed, *request.position + row) : Warp();
      batch.labels[row] = load(request.samples[row], warp, &batch.pixels[row * options_.format.bytes()], scratch);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(options_.threads, count))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (auto& helper : helpers) helper.get();
}

int32_t Loader::read(uint32_t sample, std::byte* output) const try {
  const int64_t label = source_.read(sample, options_.format, output);
  if (label < 0 || label >= options_.classes)
    throw Error("its label is {}, but the model's outputs stand for the labels 0 to {}", label, options_.classes - 1);
  return static_cast<int32_t>(label);
} catch (const Error& error) {
  throw Error("{}: {}", source_.place_of(sample), error.what());
}

int32_t Loader::load(uint32_t sample, const Warp& warp, std::byte* output, std::vector<std::byte>& scratch) {
  const ImageFormat& format = options_.format;
  const bool is_cached = !cached_labels_.empty();
  if (!is_cached && warp == Warp()) return read(sample, output);
  if (!is_cached) scratch.resize(format.bytes());
  std::byte* plain = is_cached ? cache_.data() + sample * format.bytes() : scratch.data();
  int32_t unkept = -1;
  int32_t& label =
      is_cached ? cached_labels_[sample] : unkept;  // No sample is twice in a batch, so no two threads share it.
  if (label < 0) label = read(sample, plain);
  resample(plain, format, warp, output, format);
  return label;
}

}  // namespace raylite::data
