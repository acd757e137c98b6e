#include "trainer/feed.hpp"

#include <numeric>

#include "actors/cluster.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "trainer/data/image_folder.hpp"
#include "trainer/data/order.hpp"
#include "trainer/data/tfrecord.hpp"

namespace raylite::trainer {

Feed::Feed(const Job& job, const store::Blob& catalog, const Replica& replica, const data::Loader::Options& options,
           Device& device)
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

std::string Feed::fingerprint() const {
  if (!arrays_) return catalog_.fingerprint();
  const auto& [shape, pixels, labels] = *arrays_;
  return raylite::fingerprint(
      raylite::fingerprint({pixels.as<char>().data(), pixels.size()}) +
      raylite::fingerprint({reinterpret_cast<const char*>(labels.data()), labels.size() * sizeof(int32_t)}));
}

Feed::Portion Feed::take(const data::Request& request, data::Request next) {
  if (!loader_) return {samples_.value(), request.samples};
  const data::Loader::Batch& batch = loader_->take(request, std::move(next));
  rows_.resize(request.samples.size());
  std::iota(rows_.begin(), rows_.end(), 0);
  return {samples_.emplace(input_shape_, type_, batch.pixels, batch.labels, device_, 0), rows_};
}

Split Split::hold_out(double fraction) {
  const size_t all = size();
  const auto held = static_cast<size_t>(std::llround(fraction * static_cast<double>(all)));
  if (held == 0 || held == all)
    throw Error("data.validation = {} of {} leaves none for {}", fraction, counted(all, "sample"),
                held == 0 ? "validation" : "training");
  const auto members_in = [&](data::Range places) {
    auto members = data::Order(all, 0).at(-1, places);
    std::ranges::sort(members);
    return members;
  };
  Split other(feed_);
  other.members_ = members_in({0, held});
  members_ = members_in({held, all});
  return other;
}

std::vector<uint32_t> Split::samples_at(std::vector<uint32_t> places) const {
  for (uint32_t& place : places) place = members_.empty() ? place : members_[place];
  return places;
}

}  // namespace raylite::trainer
