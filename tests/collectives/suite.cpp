#include "tests/collectives/suite.hpp"

#include <numeric>

#include "base/hash.hpp"
#include "tests/support/test.hpp"

namespace raylite::test {
namespace {

using collectives::Group;
using Values = std::vector<double>;

/// One case. Every rank can compute every other's input.
struct Case {
  Group& group;
  Device& device;
  ElementType type;
  Reduce operation;
  size_t count;
  Device::Use use;
  std::vector<Allocation> memory;
  std::string shared_results;

  /// Small enough that no sum or product overflows. Fractions make the order of a sum show in its last bits.
  Values input(int rank, size_t length) const {
    const bool has_fractions = type == ElementType::float32 || type == ElementType::float64;
    Values values(length);
    for (size_t i = 0; i < length; ++i) {
      const size_t mixed = (i * 2654435761 + static_cast<size_t>(rank) * 40503) >> 7;
      values[i] = operation == Reduce::product ? 1 + static_cast<double>(mixed % 3 == 0 && rank < 6)
                                               : static_cast<double>(mixed % 23);
      if (has_fractions) values[i] += static_cast<double>(mixed % 1000) / 3000;
    }
    return values;
  }

  Values reduced() const {
    Values result = input(0, count);
    for (int rank = 1; rank < group.size(); ++rank) {
      std::ranges::transform(result, input(rank, count), result.begin(), [this](double a, double b) {
        return std::array{a + b, a + b, std::min(a, b), std::max(a, b), a * b}.at(static_cast<size_t>(operation));
      });
    }
    for (double& value : result) {
      if (operation == Reduce::average)
        value = type >= ElementType::int32 ? std::trunc(value / group.size()) : value / group.size();
    }
    return result;
  }

  Elements place(const Values& values) {
    const Elements data(memory.emplace_back(device.allocate(values.size() * size_of(type), use)).get(), values.size(),
                        type, device);
    with_element_type(type, [&]<class T>(T) {
      std::vector<T> typed(values.size());
      std::ranges::transform(values, typed.begin(), [](double value) { return static_cast<T>(value); });
      device.upload(data.data, typed.data(), data.bytes());
    });
    return data;
  }

  void expect(std::string_view what, const Elements& data, std::span<const double> expected, bool is_shared) {
    const double tolerance = size_of(type) == 2 && operation == Reduce::average ? 0.01 : 1e-5;
    const bool matches = with_element_type(type, [&]<class T>(T) {
      return std::ranges::equal(data.to_vector<T>(), expected, [&](T actual, double exact) {
        return std::abs(static_cast<double>(actual) - exact) <= tolerance * exact;
      });
    });
    if (!matches)
      throw Error("{} ({}) of {} {} is wrong on rank {}", what, name_of(operation), count, name_of(type), group.rank());
    if (is_shared) shared_results += fingerprint({data.to_vector<char>().data(), data.bytes()});
  }

  /// Unequal, and sometimes none.
  size_t length(int from, int to) const { return count * ((from + 2 * to + count) % 3) / 2 / group.size(); }

  void check_reductions(int root) {
    const Values expected = reduced();
    const Elements data = place(input(group.rank(), count));
    const Elements copied = place(input(group.rank(), count));
    auto first = group.start([&] { group.allreduce(data, operation); });
    group.broadcast(copied, root);
    first.get();
    expect("allreduce", data, expected, true);
    expect("broadcast", copied, input(root, count), true);
    const size_t start = count * group.rank() / group.size();
    expect("reduce-scatter", group.reduce_scatter(place(input(group.rank(), count)), operation),
           std::span(expected).subspan(start, count * (group.rank() + 1) / group.size() - start), false);
  }

  void check_exchanges() {
    const int own = group.rank();
    Values gathered;
    Values dealt;
    std::vector<size_t> counts;
    for (int rank = 0; rank < group.size(); ++rank) {
      std::ranges::copy(input(rank, length(rank, 0)), std::back_inserter(gathered));
      size_t before = 0;
      for (int earlier = 0; earlier < own; ++earlier) before += length(rank, earlier);
      const Values theirs = input(rank, before + length(rank, own));
      dealt.insert(dealt.end(), theirs.begin() + static_cast<ptrdiff_t>(before), theirs.end());
      counts.push_back(length(own, rank));
    }
    expect("allgather", group.start([&] { return group.allgather(place(input(own, length(own, 0)))); }).get(), gathered,
           true);
    expect("alltoall", group.alltoall(place(input(own, std::reduce(counts.begin(), counts.end()))), counts), dealt,
           false);

    const int previous = (own + group.size() - 1) % group.size();
    const Elements received = place(Values(count));
    group.send(place(input(own, count)), (own + 1) % group.size());
    group.barrier();  // A message may be waiting while a collective runs.
    group.receive(received, previous);
    expect("receive", received, input(previous, count), false);
  }
};

std::string run_cases(Group& group, Device& device, Random& random, std::initializer_list<size_t> counts) {
  std::string results;
  for (const size_t count : counts) {
    Case test{group,
              device,
              ElementType{static_cast<uint8_t>(random.between(0, 6))},
              Reduce{static_cast<uint8_t>(random.between(0, 4))},
              count,
              random.pick({Device::Use::local, Device::Use::collective})};
    test.check_reductions(random.between(0, group.size() - 1));
    test.check_exchanges();
    results += test.shared_results;
  }
  return fingerprint(results);
}

}  // namespace

std::string exercise(Group& group, Device& device, uint64_t seed) {
  Random random(seed);
  std::string print = run_cases(
      group, device, random, {0, 1, 2, 3, 7, 100, 101, 1000, 1001, 2047, 4097, 9001, 17'000, 40'001, 70'001, 600'003});
  const auto half = group.split(group.rank() % 2);
  if (half->rank() != group.rank() / 2)
    throw Error("rank {} became rank {} of its subgroup", group.rank(), half->rank());
  run_cases(*half, device, random, {5, 30'000});
  group.barrier();
  return print;
}

}  // namespace raylite::test
