#include "trainer/split.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trainer/data/order.hpp"

namespace raylite::trainer {

Split Split::hold_out(double fraction, bool by_group) {
  std::vector<uint64_t> groups;
  for (size_t row = 0; by_group && row < size(); ++row) groups.push_back(feed_->table()->group(row));
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());

  const size_t all = by_group ? groups.size() : size();
  const auto held = static_cast<size_t>(std::llround(fraction * static_cast<double>(all)));
  if (held == 0 || held == all)
    throw Error("data.validation = {} of {} leaves none for {}", fraction, counted(all, by_group ? "group" : "sample"),
                held == 0 ? "validation" : "training");
  std::vector<bool> is_held(all);
  for (const uint32_t unit : data::Order(all, 0).at(-1, {0, held})) is_held[unit] = true;

  Split other(feed_);
  for (uint32_t sample = 0; sample < feed_->size(); ++sample) {
    const size_t unit =
        by_group ? std::ranges::lower_bound(groups, feed_->table()->group(sample)) - groups.begin() : sample;
    (is_held[unit] ? other.members_ : members_).push_back(sample);
  }
  return other;
}

std::vector<uint32_t> Split::samples_at(std::vector<uint32_t> places) const {
  for (uint32_t& place : places) place = sample_at(place);
  return places;
}

}  // namespace raylite::trainer
