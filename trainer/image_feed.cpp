#include "trainer/feed.hpp"

#include <numeric>

#include "actors/cluster.hpp"
#include "base/hash.hpp"
#include "trainer/data/idx.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/tfrecord.hpp"

namespace raylite::trainer {
namespace {

/// Arrays that need no change are read in place, and on a GPU stay there.
class ImageFeed final : public Feed {
 public:
  ImageFeed(const Job& job, const store::Blob& catalog, const Replica& replica, const data::Loader::Options& options,
            Device& device);

  size_t size() const override { return source_->size(); }
  std::string fingerprint() const override;
  bool reads_ahead() const override { return loader_.has_value(); }
  Portion take(const data::Request& request, data::Request next) override;

 private:
  data::Catalog catalog_;
  std::optional<data::LabelledImages> arrays_;
  std::unique_ptr<data::Source> source_;
  Shape input_shape_;
  ElementType type_;
  Device& device_;
  std::optional<data::Loader> loader_;
  std::optional<Samples> samples_;
  std::vector<uint32_t> rows_;
};

ImageFeed::ImageFeed(const Job& job, const store::Blob& catalog, const Replica& replica,
                     const data::Loader::Options& options, Device& device)
    : catalog_(actors::Cluster::current().store().fetch(catalog)),
      input_shape_(replica.input_shape()),
      type_(options.format.type),
      device_(device) {
  const store::Store store = actors::Cluster::current().store();
  if (job.data.format != DataFormat::idx) {
    if (job.data.format == DataFormat::images) source_ = std::make_unique<data::ImageFiles>(catalog_, store);
    if (job.data.format == DataFormat::tfrecord)
      source_ = std::make_unique<data::Records>(catalog_, store, job.data.image_key, job.data.label_key);
    loader_.emplace(*source_, options);
    return;
  }
  const auto named = [&](size_t index) {
    return data::NamedFile{store.fetch(catalog_.file(index)), catalog_.file(index).path};
  };
  const data::LabelledImages& arrays = arrays_.emplace(data::read_idx(named(0), named(1)));
  const std::string name = catalog_.file(0).path;
  source_ = std::make_unique<data::ImageArray>(arrays, name);
  const bool is_resized = !job.data.image_size.empty();
  const bool is_changed = is_resized || options.augment != data::Augment();
  samples_.emplace(arrays.shape, arrays.pixels.as<uint8_t>(), arrays.labels, device,
                   is_changed ? 0 : Samples::default_resident_share);
  if (!is_resized) blaming(name, [&] { replica.check(*samples_); });
  if (is_changed) loader_.emplace(*source_, options);
}

std::string ImageFeed::fingerprint() const {
  if (!arrays_) return catalog_.fingerprint();
  const auto& [shape, pixels, labels] = *arrays_;
  return raylite::fingerprint(
      raylite::fingerprint({pixels.as<char>().data(), pixels.size()}) +
      raylite::fingerprint({reinterpret_cast<const char*>(labels.data()), labels.size() * sizeof(int32_t)}));
}

Feed::Portion ImageFeed::take(const data::Request& request, data::Request next) {
  if (!loader_) return {samples_.value(), request.samples};
  const data::Loader::Batch& batch = loader_->take(request, std::move(next));
  rows_.resize(request.samples.size());
  std::iota(rows_.begin(), rows_.end(), 0);
  return {samples_.emplace(input_shape_, type_, batch.pixels, batch.labels, device_, 0), rows_};
}

}  // namespace

std::unique_ptr<Feed> feed_of_images(const Job& job, const store::Blob& catalog, const Replica& replica,
                                     const data::Loader::Options& options, Device& device) {
  return std::make_unique<ImageFeed>(job, catalog, replica, options, device);
}

}  // namespace raylite::trainer
