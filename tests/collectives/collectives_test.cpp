#include <thread>

#include "collectives/group.hpp"
#include "tests/collectives/suite.hpp"
#include "tests/support/test.hpp"

namespace {

using collectives::Group;

enum class Layout : uint8_t { shared_memory, ring, clear_ring, two_levels };

/// Ranks as threads. Catch's assertions are for one thread only, so each returns what it saw.
class Ranks {
 public:
  Ranks(int size, Layout layout, Millis timeout = 60s) {
    const CollectiveKind kind =
        layout == Layout::ring || layout == Layout::clear_ring ? CollectiveKind::ring : CollectiveKind::automatic;
    std::vector<collectives::Endpoint> endpoints;
    std::vector<collectives::Contact> contacts;
    for (int rank = 0; rank < size; ++rank)
      contacts.push_back(endpoints
                             .emplace_back(network_,
                                           std::to_string(layout == Layout::two_levels ? rank * 5 % 7 % 3 : 0),
                                           host_device(), layout == Layout::clear_ring)
                             .contact);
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

Layout each_transport() {
  return GENERATE(Layout::shared_memory, Layout::ring, Layout::clear_ring, Layout::two_levels);
}

}  // namespace

TEST_CASE("every collective matches a plain reference, with the same bits on every rank") {
  const Layout layout = each_transport();
  const int size = GENERATE(range(1, 9));
  CAPTURE(layout, size);
  Ranks ranks(size, layout);
  std::vector<std::string> prints(size);
  const auto errors = ranks.run([&](Group& group) {
    try {
      prints[group.rank()] = exercise(group, host_device(), size);
    } catch (...) {
      for (int rank = 0; rank < size; ++rank) ranks[rank].abort();
      throw;
    }
  });
  CHECK(errors == std::vector<std::string>(size));
  CHECK(std::ranges::count(prints, prints[0]) == size);
}

TEST_CASE("every kind of disagreement is named") {
  const auto [odd_call, complaint] = GENERATE(table<std::function<void(Group&)>, std::string>({
      {[](Group& group) { group.allreduce(std::vector<double>(3)); }, "rank 1 called allreduce (sum) of 3 float64"},
      {[](Group& group) { group.allreduce(std::vector<float>(3), Reduce::max); }, "allreduce (max)"},
      {[](Group& group) { group.broadcast(std::vector<float>(3), 1); }, "broadcast of 3 float32 from rank 1"},
      {[](Group& group) { group.barrier(); }, "rank 1 called barrier"},
  }));
  Ranks ranks(2, Layout::shared_memory);
  for (const auto& error : ranks.run([odd_call = odd_call](Group& group) {
         group.rank() == 0 ? group.allreduce(std::vector<float>(3)) : odd_call(group);
       })) {
    CHECK_THAT(error, Says("rank 0 called allreduce (sum) of 3 float32") && Says(complaint));
  }
  CHECK_THAT(ranks.run([](Group& group) { group.alltoall(std::vector<int>(2), {1, size_t{1} + group.rank()}); })[0],
             Says("rank 1 needs one count"));
  CHECK_THAT(ranks.run([](Group& group) {
    group.rank() == 0 ? group.send(std::vector<int>(2), 1) : group.receive(std::vector<int>(3), 0);
  })[1],
             Says("rank 0 sent 2 int32, but rank 1 expected 3 int32"));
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
