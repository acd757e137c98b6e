#pragma once

#include "scheduler/client/access.hpp"
#include "scheduler/client/local_node.hpp"

namespace raylite::cli {

/// The batch job that this command is part of.
struct SlurmJob {
  static std::optional<SlurmJob> find();

  std::string id;
  bool is_requeued = false;
};

/// One of the copies of this command that srun or mpirun has started. Each is a node of one cluster.
struct Task {
  /// Nothing if this is the only one, or a cluster was named.
  static std::optional<Task> find(const scheduler::ClusterChoice& choice);

  /// For rank 0: starts the head, and waits for the others to join, or for input on `wakeup_fd`.
  std::unique_ptr<scheduler::PrivateCluster> lead(int wakeup_fd) const;
  /// For the others: serves until the head ends.
  int serve() const;

  int rank = 0;
  int count = 0;
  std::string key;  ///< The same for all of them, and for no others.
  scheduler::NodeOptions node;
};

}  // namespace raylite::cli
