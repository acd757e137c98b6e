#pragma once

#include "scheduler/client/home.hpp"

namespace raylite::scheduler {

/// What a user said about which cluster to use. The environment and the home fill the gaps.
struct ClusterChoice {
  std::string address;
  std::string token_file;
};

/// The token from the chosen file, the environment or the home, in that order.
std::optional<std::string> find_token(const Home& home, const ClusterChoice& choice);
std::string require_token(const Home& home, const ClusterChoice& choice);

/// Nothing if no cluster was named and none runs in this home or was brought up from it.
std::optional<Access> find_cluster(const Home& home, const ClusterChoice& choice = {});

/// What the agent that started this process told it, if one did. Call it once.
std::optional<Assignment> take_assignment();

}  // namespace raylite::scheduler
