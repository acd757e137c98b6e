#pragma once

#include <memory>

#include "collectives/ring.hpp"

namespace raylite::collectives {

/// For nodes that hold several ranks. An allreduce is done inside each node first, so only one copy of the data a node
/// crosses the network. The buffer is cut into as many lanes as the smallest node has ranks, and each lane has a ring
/// of its own, with one rank from every node.
class TwoLevel final : public Ring {
 public:
  /// `nodes` lists each node's ranks, and `within_node` connects this one's.
  TwoLevel(TcpLinks& links, const std::vector<int>& all_ranks, const std::vector<std::vector<int>>& nodes,
           std::unique_ptr<Transport> within_node)
      : Ring(links, all_ranks), within_node_(std::move(within_node)) {
    for (const auto& node : nodes) {
      lanes_ = std::min(lanes_, static_cast<int>(node.size()));
      if (const auto own = std::ranges::find(node, rank_); own != node.end()) {
        local_rank_ = static_cast<int>(own - node.begin());
        local_size_ = static_cast<int>(node.size());
      }
    }
    if (local_rank_ >= lanes_) return;
    std::vector<int> lane;
    for (const auto& node : nodes) lane.push_back(node[local_rank_]);
    between_nodes_.emplace(links, std::move(lane));
  }

  void allreduce(Bytes data, const Reduction& reduction) override {
    const Parts lanes = Parts::even(data, reduction.type, lanes_, local_size_);
    within_node_->reduce_scatter(lanes, reduction);
    if (between_nodes_) between_nodes_->allreduce(lanes.of(local_rank_), reduction);
    within_node_->allgather(lanes);
  }

 private:
  std::unique_ptr<Transport> within_node_;
  std::optional<Ring> between_nodes_;
  int lanes_ = size_;
  int local_rank_ = 0;
  int local_size_ = 0;
};

}  // namespace raylite::collectives
