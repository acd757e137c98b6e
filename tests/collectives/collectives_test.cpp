#include <thread>

#include "collectives/group.hpp"
#include "tests/support/test.hpp"

namespace {

using collectives::Group;

/// Ranks as threads. Catch's assertions are for one thread only, so each returns what it saw.
class Ranks {
 public:
  Ranks(int size, CollectiveKind kind, Millis timeout = 60s) {
    std::vector<collectives::Endpoint> endpoints;
    std::vector<collectives::Contact> contacts;
    for (int rank = 0; rank < size; ++rank) contacts.push_back(endpoints.emplace_back(network_, "node").contact);
    for (int rank = 0; rank < size; ++rank)
      groups_.emplace_back(std::move(endpoints[rank]), rank, contacts, kind, timeout);
  }

  Group& operator[](int rank) { return groups_[rank]; }

  /// Each rank's error; empty where there was none.
  std::vector<std::string> run(const std::function<void(Group&)>& body) {
    std::vector<std::string> errors(groups_.size());
    std::vector<std::jthread> threads;
    for (Group& group : groups_) {
      threads.emplace_back([&] {
        try {
          body(group);
        } catch (const std::exception& error) {
          errors[group.rank()] = error.what();
        }
      });
    }
    threads.clear();
    return errors;
  }

 private:
  wire::Network network_{wire::ClusterKey(wire::ClusterKey::new_token())};
  std::deque<Group> groups_;
};

CollectiveKind each_transport() { return GENERATE(CollectiveKind::shared_memory, CollectiveKind::ring); }

}  // namespace

TEST_CASE("allreduce and broadcast match a plain reference, with the same bits on every rank") {
  const CollectiveKind kind = each_transport();
  const int size = GENERATE(1, 2, 3, 5, 8);
  Ranks ranks(size, kind);
  Random random(size);
  for (const size_t count : {0, 1, 3, 1000, 4097, 70'001, 700'003}) {
    const bool is_shareable = random.chance();
    const int root = random.between(0, size - 1);
    const Reduce operation = random.pick({Reduce::sum, Reduce::average});
    CAPTURE(name_of(kind), size, count, is_shareable, root);
    std::vector inputs(size, std::vector<float>(count));
    std::vector<double> expected(count);
    for (auto& input : inputs) {
      for (size_t i = 0; i < count; ++i)
        expected[i] += (input[i] = random.real(-1, 1)) / (operation == Reduce::sum ? 1.0 : size);
    }

    auto reduced = inputs;
    auto copied = inputs;
    const auto errors = ranks.run([&](Group& group) {
      const Buffer buffer = is_shareable ? Buffer::shareable(4 * count) : Buffer(4 * count);
      std::ranges::copy(inputs[group.rank()], buffer.as<float>().begin());
      group.allreduce(buffer.as<float>(), operation);
      std::ranges::copy(buffer.as<float>(), reduced[group.rank()].begin());
      group.broadcast(copied[group.rank()], root);
    });
    REQUIRE(errors == std::vector<std::string>(size));
    CHECK(
        std::ranges::equal(reduced[0], expected, [](float sum, double exact) { return std::abs(sum - exact) < 1e-5; }));
    CHECK(std::ranges::count(reduced, reduced[0]) == size);
    CHECK(std::ranges::count(copied, inputs[root]) == size);
  }
}

TEST_CASE("ranks that disagree all get an error with the ranks and values") {
  Ranks ranks(3, each_transport());
  const auto errors =
      ranks.run([](Group& group) { group.allreduce(std::vector<float>(group.rank() == 2 ? 70'000 : 10)); });
  for (const auto& error : errors) {
    CHECK(error ==
          "the ranks disagree: rank 0 called allreduce (sum) of 10 float32, but rank 2 called allreduce (sum) of "
          "70,000 float32");
  }
  CHECK(ranks.run([](Group& group) { group.barrier(); }) == std::vector<std::string>(3));
}

TEST_CASE("a missing rank is an error at the deadline, or at an abort") {
  const bool aborts = GENERATE(false, true);
  Ranks ranks(2, each_transport(), aborts ? 60s : 50ms);
  const auto errors = ranks.run([&](Group& group) {
    if (group.rank() == 0) return group.barrier();
    if (aborts) ranks[0].abort();
  });
  CHECK_THAT(errors[0], Says(aborts ? "aborted" : "rank 1 did not take part"));
}

TEST_CASE("the transport follows from where the ranks are") {
  const std::vector<collectives::Contact> together{{"a"}, {"a"}};
  const std::vector<collectives::Contact> apart{{"a"}, {"b"}};
  CHECK(choose_transport(together, CollectiveKind::automatic).kind == CollectiveKind::shared_memory);
  CHECK(choose_transport(apart, CollectiveKind::automatic).kind == CollectiveKind::ring);
  CHECK_THROWS_WITH(choose_transport(apart, CollectiveKind::shared_memory), Says("on 2 nodes"));
}

TEST_CASE("NCCL is chosen when every rank has a GPU of its own") {
  const auto choice = [](const std::string& first, const std::string& second,
                         CollectiveKind asked = CollectiveKind::automatic) {
    return collectives::choose_transport({{.node = "a", .gpu = first}, {.node = "b", .gpu = second}}, asked).describe();
  };
  CHECK(choice("x", "y") == "collectives use nccl: every rank has its own GPU");
  CHECK(choice("x", "x") == "collectives fall back to ring: ranks 0 and 1 share one GPU, which NCCL cannot do");
  CHECK(choice("x", "y", CollectiveKind::ring) == "collectives use ring: it was asked for");
  CHECK_THROWS_WITH(choice("x", "", CollectiveKind::nccl), Says("not every rank has a GPU"));
}
