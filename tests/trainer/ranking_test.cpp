#include "trainer/ranking.hpp"

#include <map>
#include <numeric>

#include "tests/support/test.hpp"

using trainer::Ranked;

namespace {

/// Over every order that sorting could leave.
double reciprocal_rank(const std::vector<Ranked>& group, size_t depth) {
  std::vector<size_t> order(group.size());
  std::iota(order.begin(), order.end(), 0);
  double sum = 0, orders = 0;
  do {
    if (!std::ranges::is_sorted(order, std::greater(), [&](size_t at) { return group[at].score; })) continue;
    const size_t place = std::ranges::find_if(order, [&](size_t at) { return group[at].is_positive; }) - order.begin();
    sum += place < std::min(depth, group.size()) ? 1 / static_cast<double>(place + 1) : 0;
    ++orders;
  } while (std::ranges::next_permutation(order).found);
  return sum / orders;
}

}  // namespace

TEST_CASE("AUC and mean precision match their definitions, ties included") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    std::vector<Ranked> all{{0, true, 0}, {1, false, 1}};
    for (int index = 0; index < 16; ++index)
      all.push_back({static_cast<float>(random.between(0, 3)), random.chance(0.3), index % 4U});
    double pairs = 0, in_order = 0, precision = 0;
    std::map<uint64_t, std::vector<Ranked>> groups;
    for (const Ranked& first : all) {
      groups[first.group].push_back(first);
      for (const Ranked& second : all) {
        if (!first.is_positive || second.is_positive) continue;
        ++pairs;
        in_order += first.score == second.score ? 0.5 : (first.score > second.score ? 1 : 0);
      }
    }
    for (const auto& [key, group] : groups) precision += reciprocal_rank(group, 3) / 4;
    CHECK(trainer::area_under_curve(all).value() == Approx(in_order / pairs));
    CHECK(trainer::mean_precision(all, 3) == Approx(precision));
  }
  CHECK_FALSE(trainer::area_under_curve({{1, true}, {2, true}}));
}
