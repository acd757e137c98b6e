#include "trainer/ranking.hpp"

#include <algorithm>
#include <span>

namespace raylite::trainer {
namespace {

using Samples = std::span<const Ranked>;

/// Takes those off the front that share the first one's `field`.
Samples take_run(Samples& samples, auto field) {
  const auto end =
      std::ranges::find_if(samples, [&](const Ranked& sample) { return sample.*field != samples[0].*field; });
  const Samples run(samples.begin(), std::max(end, samples.begin() + 1));
  samples = samples.subspan(run.size());
  return run;
}

size_t positives_in(Samples samples) { return std::ranges::count(samples, true, &Ranked::is_positive); }

double reciprocal_rank(Samples group, size_t depth) {
  for (size_t above = 0; !group.empty();) {
    const Samples tie = take_run(group, &Ranked::score);
    if (const auto positives = static_cast<double>(positives_in(tie)); positives > 0) {
      double expected = 0;
      double none_yet = 1;
      for (size_t place = 0; place < tie.size() && above + place < depth; ++place) {
        const double chance = none_yet * positives / static_cast<double>(tie.size() - place);
        expected += chance / static_cast<double>(above + place + 1);
        none_yet -= chance;
      }
      return expected;
    }
    above += tie.size();
  }
  return 0;
}

}  // namespace

std::optional<double> area_under_curve(std::vector<Ranked> samples) {
  std::ranges::sort(samples, {}, &Ranked::score);
  double positives = 0, negatives = 0, pairs_in_order = 0;
  for (Samples rest = samples; !rest.empty();) {
    const Samples tie = take_run(rest, &Ranked::score);
    const auto tied_positives = static_cast<double>(positives_in(tie));
    const double tied_negatives = static_cast<double>(tie.size()) - tied_positives;
    pairs_in_order += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return positives * negatives == 0 ? std::nullopt : std::optional(pairs_in_order / (positives * negatives));
}

double mean_precision(std::vector<Ranked> samples, size_t depth) {
  std::ranges::sort(samples, {}, [](const Ranked& sample) { return std::pair(sample.group, -sample.score); });
  double sum = 0, groups = 0;
  for (Samples rest = samples; !rest.empty(); ++groups) sum += reciprocal_rank(take_run(rest, &Ranked::group), depth);
  return sum / groups;
}

}  // namespace raylite::trainer
