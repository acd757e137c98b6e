// Prints one line of JSON, microseconds by size: allreduce KIND RANKS BYTES...
// KIND is shareable or ordinary, for buffers over whatever suits the nodes; or ring; or zeromq, for two ranks that only
// send each other as many bytes as an allreduce does; or apart, for ranks that each hold a core.

#include <algorithm>

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/group/worker_group.hpp"

using namespace raylite;

namespace {

/// The median of batches of calls, each batch timed as its slowest rank.
double microseconds(Rank& rank, size_t bytes, const std::function<void()>& call) {
  const size_t calls = std::clamp<size_t>((4 << 20) / bytes, 1, 200);
  std::vector<double> batches(bytes >= (16 << 20) ? 5 : 15);
  call();
  for (double& batch : batches) {
    rank.collectives().barrier();
    const auto start = Clock::now();
    for (size_t count = 0; count < calls; ++count) call();
    batch = 1e6 * seconds_since(start) / static_cast<double>(calls);
  }
  rank.collectives().allreduce(batches, Reduce::max);
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

double time_allreduce(Rank& rank, size_t bytes, bool is_shareable) {
  const Buffer buffer = is_shareable ? Buffer::shareable(bytes) : Buffer(bytes);
  std::ranges::fill(buffer.as<float>(), 1.0F);
  rank.collectives().allreduce(buffer.as<float>());
  if (std::ranges::count(buffer.as<float>(), rank.size()) != std::ssize(buffer.as<float>())) throw Error("a wrong sum");
  std::ranges::fill(buffer.as<float>(), 0.0F);
  return microseconds(rank, bytes, [&] { rank.collectives().allreduce(buffer.as<float>()); });
}

double time_zeromq(Rank& rank, size_t bytes) {
  const actors::Cluster& cluster = actors::Cluster::current();
  const std::string password = cluster.access().is_network_trusted ? "bench" : "";
  constexpr size_t chunk = 256 << 10;
  wire::Socket listener =
      password.empty() ? cluster.network().listen(chunk) : cluster.network().listen_in_clear(chunk, password);
  std::vector port{std::stoi(listener.address().substr(listener.address().find(':') + 1))};
  const int other = rank.collectives().allgather(port).to_vector<int>().at(1 - rank.index());
  auto connection = cluster.network().connect_watched(fmt::format("{}:{}", wire::loopback, other), chunk, password);
  const auto data = std::make_shared<std::string>(bytes, 'x');
  return microseconds(rank, bytes, [&] {
    for (size_t offset = 0; offset < bytes; offset += chunk)
      connection.socket.send_borrowed(std::string_view(*data).substr(offset, chunk), data);
    for (size_t received = 0; received < bytes;) {
      const auto message = listener.try_receive();
      message ? static_cast<void>(received += message->bytes().size()) : listener.wait_eagerly(1s);
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  const Runtime runtime(argc, argv);
  const std::string kind = argv[1];
  WorkerGroup group({.workers = std::stoi(argv[2]),
                     .cpus = kind == "apart" ? 1 : 0,
                     .placement = Placement::spread,
                     .collective = kind == "ring" ? CollectiveKind::ring : CollectiveKind::automatic});
  group.run([](Rank& rank) {  // Gives the kernel time to put the ranks on different cores.
    for (int round = 0; round < 3000; ++round) rank.collectives().barrier();
  });
  std::vector<std::string> fields;
  for (const char* bytes : std::span(argv + 3, argv + argc)) {
    const auto times = kind == "zeromq" ? group.run<time_zeromq>(std::stoul(bytes))
                                        : group.run<time_allreduce>(std::stoul(bytes), kind == "shareable");
    fields.push_back(fmt::format(R"("{}": {})", bytes, times[0]));
  }
  print_line("{" + join(fields) + "}");
}
