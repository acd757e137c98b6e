#include "cli/connection.hpp"

namespace raylite::cli {
namespace {

scheduler::Access require_cluster(const scheduler::ClusterChoice& choice) {
  const auto home = scheduler::Home::from_environment();
  if (auto access = find_cluster(home, choice)) return *access;
  throw Error("no cluster is running in {}; start one with `raylite start --head`", home.folder().string());
}

}  // namespace

Connection::Connection(scheduler::Access cluster)
    : access(std::move(cluster)),
      network(wire::ClusterKey(access.token)),
      head(network, access.head_address, "the head") {}

Connection::Connection(const scheduler::ClusterChoice& choice) : Connection(require_cluster(choice)) {}

}  // namespace raylite::cli
